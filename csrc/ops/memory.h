// New tensors on the device, without a trip through the dispatcher.
#pragma once

#include <ATen/core/Tensor.h>

namespace torch_ext::ops {

at::Tensor make_empty(at::IntArrayRef sizes, at::TensorOptions options);
at::Tensor make_empty(at::IntArrayRef sizes, at::IntArrayRef strides, at::TensorOptions options);

}  // namespace torch_ext::ops
