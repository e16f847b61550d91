// Cuts a dimension into parts that one launch can take.
#pragma once

#include <ATen/core/Tensor.h>

namespace torch_ext::kernels {

// A part of a dimension.
struct Stretch {
  int64_t first;
  int64_t length;

  // An undefined tensor stays so.
  at::Tensor of(const at::Tensor& tensor, int64_t dim = -1) const;
};

// Covers `size` positions with at least one stretch.
c10::SmallVector<Stretch, 1> stretches(int64_t size, int64_t longest);

// The most of a dimension that one line can hold.
int64_t longest_line(const at::Tensor& tensor, int64_t dim = -1);

}  // namespace torch_ext::kernels
