// Puts a loop's dimensions in memory order, for loops that no ATen iterator can describe.
#pragma once

#include "csrc/kernels/loop.h"

namespace torch_ext::kernels {

// Makes `dim` the loop's dimension `to`. The others keep their order.
void move_dim(Loop& loop, int dim, int to);

// Sorts dimensions [first, last) by the strides of operand `leader`, then merges the neighbours
// that every operand walks as one. Gives their new end.
int sort_and_merge(Loop& loop, int first, int last, int leader);

}  // namespace torch_ext::kernels
