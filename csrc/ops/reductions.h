// What the families of reductions share.
#pragma once

#include <ATen/native/ReduceOpsUtils.h>

#include "csrc/kernels/reduce.h"

namespace torch_ext::ops {

// The loop that reduces `self`, which must hold elements, into results of the right shape. With a
// dtype for it, a last input gives each element's row-major position in the reduced dimensions.
kernels::Loop reduction_over(at::TensorList results, const at::Tensor& self,
                             at::native::DimMask reduced, bool keepdim,
                             std::optional<at::ScalarType> position = std::nullopt);

// The parts' dtype for the functions of shaders/ops/extremes.glsl that keep one of `count`
// positions.
at::ScalarType located_part(at::ScalarType dtype, int64_t count);

// The results are positions and optionally values or, where not `located`, minima and maxima.
void find_extremes(const char* name, bool located, at::TensorList results, const at::Tensor& self,
                   at::IntArrayRef dims, bool keepdim);

// The function of shaders/ops/norms.glsl for vectors of `count` elements.
const char* norm_function(double order, int64_t count);

}  // namespace torch_ext::ops
