// The elementwise engine: outputs = op(inputs), element by element.
#pragma once

#include "csrc/kernels/loop.h"
#include "csrc/kernels/variant.h"

namespace torch_ext::kernels {

// Right even where an input overlaps an output.
void elementwise(const Function& function, ScalarType compute, Loop loop);

// Operand 0 = operand 1, with a cast if their dtypes differ.
void copy(Loop loop);

// Replaces the inputs that could change while the loop runs by copies, which `copies` keeps alive.
// An input that is the very view of an output stays if `in_place_is_safe`.
void snapshot_overlaps(Loop& loop, bool in_place_is_safe, std::vector<c10::DataPtr>& copies);

}  // namespace torch_ext::kernels
