// The sort engine: a stable merge sort of rows of any length, with NaN above every number.
#pragma once

#include "csrc/kernels/loop.h"

namespace torch_ext::kernels {

// Sorts operand 2 along the loop's dimension 0. The first `keep` elements of each row go to
// operand 0, and their positions to operand 1, which is int64. The operands may overlap.
void sort(const Loop& loop, bool descending, int64_t keep);

}  // namespace torch_ext::kernels
