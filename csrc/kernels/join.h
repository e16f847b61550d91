// Concatenates many small tensors in one launch.
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

namespace torch_ext::kernels {

struct Placed {
  const at::Tensor* tensor;
  int64_t start;  // In the result, along the joined dimension.
};

// Gives back the parts that are better copied one by one. No part may be empty.
std::vector<Placed> join_small(const at::Tensor& result, int64_t dim, c10::ArrayRef<Placed> parts);

}  // namespace torch_ext::kernels
