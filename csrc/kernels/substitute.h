// Forward and back substitution, for small triangular systems.
#pragma once

#include <ATen/core/Tensor.h>

namespace torch_ext::kernels {

inline constexpr int64_t kMostUnknowns = 64;

// Replaces `sides` by the solution of matrix @ x = sides. Both have the same batch dimensions.
void substitute(const at::Tensor& matrix, const at::Tensor& sides, bool upper, bool unit_diagonal);

}  // namespace torch_ext::kernels
