// The reduction engine. shaders/lib/accumulator.glsl says what a function must define.
#pragma once

#include "csrc/kernels/launch.h"

namespace torch_ext::kernels {

struct Fold {
  Function function;
  ScalarType compute;
  ScalarType part;
  int parts = 1;
};

// One pass's kernel, for this engine and for scans. Options from the third on are free.
Kernel pass_kernel(const char* engine, const Fold& fold, bool reads_parts, bool writes_parts);

// A loop's data may be the parts of states from an earlier pass, and so may its outputs be.
struct Ends {
  bool reads_parts = false;
  bool writes_parts = false;
};

// Folds the loop's inner dimensions, which must hold elements and have stride 0 in the outputs.
void reduce(const Fold& fold, Loop loop, Ends ends = {});

// What shaders/lib/team.glsl must know of a team's size.
Option team_option(int64_t team, const vulkan::Device& device, bool spread_out = false);

// Gives `loop` the operands `parts` in place of its outputs, and drops the side inputs.
void redirect_outputs(Loop& loop, c10::ArrayRef<Operand> parts);

}  // namespace torch_ext::kernels
