// What other operators need of copying.
#pragma once

#include <ATen/core/Tensor.h>

namespace torch_ext::ops {

// One element of each broadcast dimension.
at::Tensor without_repeats(const at::Tensor& tensor);

}  // namespace torch_ext::ops
