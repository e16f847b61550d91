#include "csrc/kernels/stretches.h"

#include "csrc/kernels/launch.h"
#include "csrc/runtime/device.h"

namespace torch_ext::kernels {

at::Tensor Stretch::of(const at::Tensor& tensor, int64_t dim) const {
  return !tensor.defined() || length == tensor.size(dim) ? tensor
                                                         : tensor.narrow(dim, first, length);
}

c10::SmallVector<Stretch, 1> stretches(int64_t size, int64_t longest) {
  c10::SmallVector<Stretch, 1> all;
  for (int64_t first = 0; first < size || all.empty(); first += longest) {
    all.push_back({first, std::min(longest, size - first)});
  }
  return all;
}

int64_t longest_line(const at::Tensor& tensor, int64_t dim) {
  TORCH_CHECK(tensor.is_privateuseone(),
              "Expected all tensors to be on the same device, but found one on ", tensor.device(),
              "!");
  const int64_t bytes = max_unsplit_bytes(runtime::device_at(tensor.device().index()));
  return std::max<int64_t>(bytes / std::max<int64_t>(tensor.stride(dim), 1) / tensor.element_size(),
                           1);
}

}  // namespace torch_ext::kernels
