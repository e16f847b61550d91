// Puts a loop's dimensions in memory order, for loops that no ATen iterator can describe.
#pragma once

#include "csrc/kernels/loop.h"

namespace torch_ext::kernels {

// Makes `dim` the loop's dimension `to`. The others keep their order.
void move_dim(Loop& loop, int dim, int to);

// Sorts dimensions [first, last) by the strides of operand `leader`, then merges the neighbours
// that every operand walks as one. Gives their new end.
int sort_and_merge(Loop& loop, int first, int last, int leader);

// Makes the chosen dimensions the inner ones, then sorts and merges those and the others. Both
// follow the first input.
void make_inner(Loop& loop, c10::function_ref<bool(int)> is_chosen);

}  // namespace torch_ext::kernels
