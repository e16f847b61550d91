// The row engine: folds each row, then maps its elements with the result. shaders/rows.comp says
// what a function must define.
#pragma once

#include "csrc/kernels/reduce.h"

namespace torch_ext::kernels {

// All its inputs, outputs and parts are seen as `compute`.
struct RowFunction {
  Function function;
  int parts;    // Of the fold's state.
  int summary;  // How many numbers the map needs of a row.
};

// The inner dimensions make a row. The first output takes the mapped elements, and any others take
// one value for each row. The data inputs come before the side inputs, and the first sets the order
// of the walk.
void map_rows(const RowFunction& function, ScalarType compute, Loop loop);

// Only folds, so the loop has only the rows' outputs.
void fold_rows(const RowFunction& function, ScalarType compute, Loop loop);

}  // namespace torch_ext::kernels
