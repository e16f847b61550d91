// Reductions that give an extreme with its position, or both extremes.
#include <ATen/ATen.h>
#include <ATen/MemoryOverlap.h>

#include "csrc/ops/dtypes.h"
#include "csrc/ops/reductions.h"
#include "csrc/ops/structured.h"

namespace torch_ext::ops {

at::ScalarType located_part(at::ScalarType dtype, int64_t count) {
  // A position shares its part with one more bit.
  return c10::elementSize(dtype) <= 4 && count <= INT32_MAX / 2 ? at::kInt : at::kLong;
}

void find_extremes(const char* name, bool located, at::TensorList results, const at::Tensor& self,
                   at::IntArrayRef dims, bool keepdim) {
  if (self.numel() == 0) return;
  const at::ScalarType dtype = self.scalar_type();
  check_dtype(name, dtype, kReals | kBools);
  for (const at::Tensor& result : results) at::assert_no_internal_overlap(result);
  const auto reduced = at::native::make_dim_mask(dims, self.dim());
  const at::ScalarType part = located_part(dtype, located ? self.numel() / results[0].numel() : 0);
  kernels::Loop loop =
      reduction_over(results, self, reduced, keepdim, located ? std::optional(part) : std::nullopt);
  loop.operands.push_back(kernels::constant(0, kernels::Role::Side));
  kernels::reduce({{"extremes", name}, dtype, part, 2}, std::move(loop));
}

namespace {

at::IntArrayRef listed(const std::optional<int64_t>& dim) {
  return dim ? at::IntArrayRef(*dim) : at::IntArrayRef();
}

auto position(const char* name) {
  return [name](auto& op, const at::Tensor& self, std::optional<int64_t> dim, bool keepdim) {
    find_extremes(name, true, {op.output}, self, listed(dim), keepdim);
  };
}

auto value_and_position(const char* name) {
  return [name](auto& op, const at::Tensor& self, int64_t dim, bool keepdim) {
    find_extremes(name, true, {op.second_output, op.output}, self, dim, keepdim);
  };
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  using namespace at::meta;
  structured<structured_argmax>(m, "argmax", "argmax.out", position("argmax"));
  structured<structured_argmin>(m, "argmin", "argmin.out", position("argmin"));
  structured<structured_max_dim, 2>(m, "max.dim", "max.dim_max", value_and_position("argmax"));
  structured<structured_min_dim, 2>(m, "min.dim", "min.dim_min", value_and_position("argmin"));
  structured<structured_aminmax, 2>(
      m, "aminmax", "aminmax.out",
      [](auto& op, const at::Tensor& self, std::optional<int64_t> dim, bool keepdim) {
        find_extremes("aminmax", false, {op.output, op.second_output}, self, listed(dim), keepdim);
      });
  add_kernel(m, "_aminmax", at::native::_aminmax_all);
  add_kernel(m, "_aminmax.dim", at::native::_aminmax);
}

}  // namespace
}  // namespace torch_ext::ops
