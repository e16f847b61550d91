// What the operators that rest on sorting and searching share.
#pragma once

#include <ATen/core/Tensor.h>

#include "csrc/kernels/variant.h"

namespace torch_ext::ops {

// A view with `dim` last. A scalar becomes a row of one.
at::Tensor as_rows(const at::Tensor& tensor, int64_t dim);

// The loop of a reduction over the last dimension, where `result` has size 1.
kernels::Loop rows_loop(const at::Tensor& result, at::TensorList inputs);

// A view for the operators that select, which refuse the wider unsigned dtypes.
at::Tensor as_signed(const at::Tensor& self);

// True at the first of each run of equal elements in a row. No NaN equals another.
at::Tensor run_starts(const at::Tensor& rows);

// Of shaders/ops/order.glsl.
inline kernels::Function order_function(const char* name) {
  return {"order", name, kernels::Function::kMovesOnly};
}

}  // namespace torch_ext::ops
