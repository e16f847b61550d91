// What the operators on the window engine share.
#pragma once

#include "csrc/kernels/window.h"
#include "csrc/ops/places.h"
#include "csrc/ops/structured.h"

namespace torch_ext::ops {

using kernels::Direction;
using kernels::WindowFold;
using kernels::Windows;

// Also checks a backward pass's sources, and copies those that a result overlaps.
void fold(const Windows& windows, WindowFold how, Direction direction, at::TensorList results,
          at::TensorList sources);

// Clears the result, and puts each value where its index points within its plane.
void scatter_in_planes(const Bounds& bounds, int64_t dims, const at::Tensor& result,
                       const at::Tensor& values, const at::Tensor& indices, Combine combine);

// The sizes with their last ones replaced.
at::DimVector with_plane(at::IntArrayRef sizes, at::IntArrayRef plane);

at::IntArrayRef plane_of(const at::Tensor& tensor, int64_t dims);

}  // namespace torch_ext::ops
