#include "csrc/ops/windows.h"

#include <ATen/MemoryOverlap.h>

#include "csrc/kernels/tuning.h"
#include "csrc/runtime/device.h"

namespace torch_ext::ops {
namespace {

// The sources are values of the result's dtype, and perhaps their indices.
void check_sources(int64_t dims, const at::Tensor& result, at::TensorList sources) {
  const at::DimVector sizes = with_plane(result.sizes(), plane_of(sources[0], dims));
  for (size_t k = 0; k < sources.size(); ++k) {
    const at::ScalarType dtype = k == 0 ? result.scalar_type() : at::kLong;
    TORCH_CHECK(sources[k].sizes() == sizes && sources[k].scalar_type() == dtype, "Expected a ",
                dtype, " tensor of shape ", at::IntArrayRef(sizes), ", but got ",
                sources[k].scalar_type(), " and ", sources[k].sizes());
  }
}

// Where a device walks each plane in order, sending each gradient to its maximum is less work than
// asking every element's windows. The sums are as reproducible.
bool scatters_sooner(const at::Tensor& result, int64_t dims) {
  const auto& tuning = kernels::tuning_of(runtime::device_at(result.device().index()));
  const int64_t planes = c10::multiply_integers(result.sizes().slice(0, result.dim() - dims));
  return planes >= tuning.ordered_columns && !is_among(result.scalar_type(), kHalves);
}

}  // namespace

void fold(const Windows& windows, WindowFold how, Direction direction, at::TensorList results,
          at::TensorList sources) {
  const auto dims = std::ssize(windows.axes);
  if (direction == Direction::Backward) {
    check_sources(dims, results[0], sources);
    if (how == WindowFold::Maximum && scatters_sooner(results[0], dims)) {
      return scatter_in_planes({"max_pool_backward"}, dims, results[0], sources[0], sources[1],
                               Combine::Sum);
    }
  }
  c10::SmallVector<at::Tensor, 2> apart;
  for (const at::Tensor& source : sources) {
    const auto overlaps = [&](const at::Tensor& result) { return result.is_alias_of(source); };
    apart.push_back(std::ranges::any_of(results, overlaps) ? source.clone() : source);
  }
  for (const at::Tensor& result : results) at::assert_no_internal_overlap(result);
  kernels::fold_windows(windows, how, direction, results, apart);
}

void scatter_in_planes(const Bounds& bounds, int64_t dims, const at::Tensor& result,
                       const at::Tensor& values, const at::Tensor& indices, Combine combine) {
  check_dtype(bounds.name, values.scalar_type(), kFloats);
  check_sources(dims, result, {values, indices});
  const bool in_place = !result.is_alias_of(values) && result.flatten(-dims).is_alias_of(result);
  const at::Tensor target = in_place ? result.zero_() : result.new_zeros(result.sizes());
  write(elements_along(bounds, target.flatten(-dims), -1, indices.flatten(-dims)),
        values.flatten(-dims), combine);
  if (!in_place) result.copy_(target);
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
