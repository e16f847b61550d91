// Turns a planned loop into dispatches.
#pragma once

#include <span>

#include "csrc/kernels/loop.h"
#include "csrc/kernels/variant.h"
#include "csrc/vulkan/hazards.h"

namespace torch_ext::kernels {

// An element of a broadcast operand makes no traffic, and still takes as long as these
// multiply-adds.
inline constexpr int64_t kElementArithmetic = 16;

struct Kernel {
  const char* engine;  // shaders/<engine>.comp. It must be a literal.
  Function function;
  ScalarType compute;  // T in the function's file.
  decltype(Variant::options) options{};
  std::span<const uint32_t> arguments;  // The engine's ENGINE_ARGUMENTS.
  int team_shift = 0;                   // An item takes 2^team_shift invocations.
  bool outputs_packed = true;           // False where a packet collapses into one output element.
  int lockstep_turns = 0;  // Nonzero runs the workgroups in lockstep: see shaders/lib/loop.glsl.
  int workgroup = 0;       // Zero takes the tuning table's.
  ScalarType part = at::kInt;
  int parts = 0;
  int64_t arithmetic = 0;  // Multiply-adds for one item. Zero counts the loop's elements.
  const vulkan::Footprint* footprint = nullptr;  // Where the shader reaches past its operands.
};

int64_t workgroup_of(const Kernel& kernel, const vulkan::Device& device);

// The most bytes of an operand that an engine may put beyond launch()'s power to split.
int64_t max_unsplit_bytes(const vulkan::Device& device);

// Splits the loop's outer dimensions until each piece fits 32-bit offsets and the binding range.
void launch(const Kernel& kernel, const Loop& loop);

// All of a tensor, as an operand of launch_items(). Even an empty one must have an address.
Operand whole(const at::Tensor& tensor, ScalarType seen_as);

// For an engine that finds its own way around its operands, with LOAD_AT and STORE_AT or in words.
// The outputs come first. Nothing is split: each operand must fit the device's max_range.
void launch_items(const Kernel& kernel, vulkan::Device& device, int64_t items,
                  c10::ArrayRef<Operand> operands, int outputs = 1, int64_t packet = 1);

}  // namespace torch_ext::kernels
