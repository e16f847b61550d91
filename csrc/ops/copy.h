// What other operators need of copying.
#pragma once

#include <ATen/core/Tensor.h>

namespace torch_ext::ops {

// One element of each broadcast dimension.
at::Tensor without_repeats(const at::Tensor& tensor);

// copy_ between tensors on one device, without a trip through the dispatcher.
void copy_on_device(const at::Tensor& to, const at::Tensor& from);

}  // namespace torch_ext::ops
