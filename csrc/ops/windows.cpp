#include "csrc/ops/windows.h"

#include <ATen/MemoryOverlap.h>

namespace torch_ext::ops {

void fold(const Windows& windows, WindowFold how, Direction direction, at::TensorList results,
          at::TensorList sources) {
  TORCH_CHECK(direction == Direction::Forward || sources[0].dtype() == results[0].dtype(),
              "Expected a ", results[0].dtype(), " gradient, but got ", sources[0].dtype());
  const auto dims = std::ssize(windows.axes);
  const at::DimVector sizes = with_plane(results[0].sizes(), plane_of(sources[0], dims));
  c10::SmallVector<at::Tensor, 2> apart;
  for (const at::Tensor& source : sources) {
    TORCH_CHECK(source.sizes() == sizes, "Expected a tensor of shape ", at::IntArrayRef(sizes),
                ", but got ", source.sizes());
    const auto overlaps = [&](const at::Tensor& result) { return result.is_alias_of(source); };
    apart.push_back(std::ranges::any_of(results, overlaps) ? source.clone() : source);
  }
  if (sources.size() == 2) {
    TORCH_CHECK(sources[1].scalar_type() == at::kLong, "Expected int64 indices, but got ",
                sources[1].scalar_type());
  }
  for (const at::Tensor& result : results) at::assert_no_internal_overlap(result);
  kernels::fold_windows(windows, how, direction, results, apart);
}

at::DimVector with_plane(at::IntArrayRef sizes, at::IntArrayRef plane) {
  at::DimVector result(sizes);
  std::ranges::copy(plane, result.end() - plane.size());
  return result;
}

at::IntArrayRef plane_of(const at::Tensor& tensor, int64_t dims) {
  TORCH_CHECK(tensor.dim() >= dims, "Expected at least ", dims, " dimensions, but got ",
              tensor.sizes());
  return tensor.sizes().slice(tensor.dim() - dims);
}

}  // namespace torch_ext::ops
