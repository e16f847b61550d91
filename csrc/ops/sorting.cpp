// sort and topk.
#include <ATen/ATen.h>

#include "csrc/kernels/sort.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/structured.h"

namespace torch_ext::ops {
namespace {

at::Tensor as_rows(const at::Tensor& tensor, int64_t dim) {
  return tensor.dim() == 0 ? tensor.unsqueeze(0) : tensor.movedim(dim, -1);
}

// Over rows. `values` says how many elements of each to keep.
void sort_rows(const at::Tensor& self, bool descending, const at::Tensor& values,
               const at::Tensor& indices) {
  kernels::Loop loop = kernels::loop_of({values, indices, self}, 2);
  loop.sizes[0] = self.size(-1);
  kernels::sort(loop, descending, values.size(-1));
}

void sort(Structured<at::meta::structured_sort_stable>& op, const at::Tensor& self,
          std::optional<bool> /*stable*/, int64_t dim, bool descending) {
  TORCH_EXT_IF_NAMED(const at::NoNamesGuard no_names;)
  if (self.numel() == 0) return;
  check_dtype("sort", self.scalar_type(), kReals | kBools | kWideUnsigned);
  sort_rows(as_rows(self, dim), descending, as_rows(op.output, dim),
            as_rows(op.second_output, dim));
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  structured<at::meta::structured_sort_stable, 2>(m, "sort.stable", "sort.values_stable", sort);
}

}  // namespace
}  // namespace torch_ext::ops
