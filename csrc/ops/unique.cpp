// unique in all its forms: sort, then find the runs.
#include <ATen/ATen.h>

#include "csrc/ops/dtypes.h"
#include "csrc/ops/register.h"
#include "csrc/ops/sorting.h"

namespace torch_ext::ops {
namespace {

using at::Tensor;
using Unique = std::tuple<Tensor, Tensor, Tensor>;  // Values, inverse, counts.

constexpr Dtypes kAccepted = kReals | kBools | kWideUnsigned;

Tensor no_indices(const Tensor& self) {
  return at::empty({0}, self.options().dtype(at::kLong));
}

// Numbers the runs from 0. With an `order`, the numbers go where the elements were before the sort.
Tensor run_numbers(const Tensor& starts, const Tensor& order) {
  const Tensor numbers = starts.cumsum(-1).sub_(1);
  return order.defined() ? at::empty_like(numbers).scatter_(-1, order, numbers) : numbers;
}

Tensor run_lengths(const Tensor& firsts, int64_t total) {
  Tensor ends = at::full_like(firsts, total);
  ends.slice(0, 0, -1).copy_(firsts.slice(0, 1));
  return ends.sub_(firsts);
}

Unique of_elements(const Tensor& self, bool consecutive, bool gives_inverse, bool gives_counts) {
  check_dtype("unique", self.scalar_type(), kAccepted);
  Tensor row = self.reshape(-1);
  Tensor order;
  if (!consecutive) std::tie(row, order) = row.sort();
  const Tensor starts = run_starts(row);
  const Tensor firsts = gives_counts ? starts.nonzero().view(-1) : Tensor();
  const Tensor values =
      gives_counts ? as_signed(row).index_select(0, firsts) : as_signed(row).masked_select(starts);
  return {values.view(self.scalar_type()),
          gives_inverse ? run_numbers(starts, order).view(self.sizes()) : no_indices(self),
          gives_counts ? run_lengths(firsts, row.numel()) : no_indices(self)};
}

// One key for each column, which orders as the columns do from the top down. Each round ranks the
// elements within their rows and joins the ranks of two rows, so tall columns take few rounds.
Tensor column_keys(Tensor keys) {
  while (keys.size(0) > 1) {
    const auto [sorted, order] = keys.sort();
    const Tensor ranks = run_numbers(run_starts(sorted), order);
    const Tensor lower = ranks.slice(0, 1, std::nullopt, 2);
    keys = ranks.slice(0, 0, std::nullopt, 2) * ranks.size(1);
    keys.narrow(0, 0, lower.size(0)).add_(lower);
  }
  return keys[0];
}

Unique of_slices(const Tensor& self, int64_t dim, bool consecutive) {
  check_dtype("unique_dim", self.scalar_type(), kAccepted);
  const int64_t count = self.size(dim);
  if (self.numel() == 0) {
    TORCH_CHECK(count == 0 && std::ranges::count(self.sizes(), 0) == 1,
                "unique cannot be applied to slices without elements");
    return {at::empty(self.sizes(), self.options()), no_indices(self), no_indices(self)};
  }
  const Tensor slices = self.movedim(dim, 0);
  const Tensor columns = slices.reshape({count, -1}).t();
  Tensor starts;
  Tensor order;
  if (consecutive) {
    starts = run_starts(columns).any(0);
  } else {
    std::tie(starts, order) = column_keys(columns).sort();
    starts = run_starts(starts);
  }
  const Tensor firsts = starts.nonzero().view(-1);
  const Tensor chosen = as_signed(slices)
                            .index_select(0, consecutive ? firsts : order.index_select(0, firsts))
                            .view(self.scalar_type());
  return {chosen.movedim(0, dim), run_numbers(starts, order), run_lengths(firsts, count)};
}

// As on the CPU, the values are always sorted, and slices always come with inverse and counts.
TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("_unique", [](const Tensor& self, bool /*sorted*/, bool inverse) {
    const Unique result = of_elements(self, false, inverse, false);
    return std::tuple(std::get<0>(result), std::get<1>(result));
  });
  m.impl("_unique2", [](const Tensor& self, bool /*sorted*/, bool inverse, bool counts) {
    return of_elements(self, false, inverse, counts);
  });
  m.impl("unique_consecutive",
         [](const Tensor& self, bool inverse, bool counts, std::optional<int64_t> dim) {
           const bool flat = !dim || (*dim == 0 && self.dim() == 1);
           return flat ? of_elements(self, true, inverse, counts) : of_slices(self, *dim, true);
         });
  m.impl("unique_dim", [](const Tensor& self, int64_t dim, bool /*sorted*/, bool /*inverse*/,
                          bool /*counts*/) { return of_slices(self, dim, false); });
  m.impl("unique_dim_consecutive", [](const Tensor& self, int64_t dim, bool /*inverse*/,
                                      bool /*counts*/) { return of_slices(self, dim, true); });
}

}  // namespace
}  // namespace torch_ext::ops
