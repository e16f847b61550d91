// Operators that pick one element of each row by its place in the sorted order.
#include <ATen/ATen.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/native/ReduceOpsUtils.h>

#include <bit>

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/reduce.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/register.h"
#include "csrc/ops/sorting.h"
#include "csrc/runtime/compat.h"

namespace torch_ext::ops {
namespace {

using at::Tensor;
using Picked = std::tuple<Tensor&, Tensor&>;

// Counting takes a pass for each digit, which pays only for rows this long and this many elements.
constexpr int64_t kMinLengthToCount = 256;
constexpr int64_t kMinElementsToCount = 1 << 16;
constexpr int kDigitBits = 3;

// For each row, the number of `bits` bits that has the given rank: an element's key, or where `key`
// is defined, the position of an element with that key.
Tensor count_digits(const Tensor& rows, const Tensor& ranks, int bits, const Tensor& key) {
  const at::ScalarType dtype = rows.element_size() == 8 ? at::kLong : at::kInt;
  Tensor known = at::zeros(ranks.sizes(), ranks.options().dtype(dtype));
  for (int shift = (bits - 1) / kDigitBits * kDigitBits; shift >= 0; shift -= kDigitBits) {
    Tensor more = at::empty_like(known);
    std::vector inputs{rows, known, known, ranks};
    if (key.defined()) inputs.push_back(key);
    kernels::Loop loop = rows_loop(more, inputs);
    loop.operands[3].role = loop.operands[4].role = kernels::Role::Side;
    loop.operands.push_back(kernels::constant(shift));
    if (key.defined()) {
      loop.add_counter(0, at::kInt);
    }
    kernels::reduce({order_function(key.defined() ? "position_digit" : "key_digit"),
                     rows.scalar_type(), at::kInt, (1 << kDigitBits) - 1},
                    std::move(loop));
    known = std::move(more);
  }
  return known;
}

// Where the element stands that a stable sort puts at each row's rank.
Tensor position_of_rank(const Tensor& rows, const Tensor& rank) {
  const Tensor ranks = rank.expand(rows.narrow(-1, 0, 1).sizes());
  const int64_t length = rows.size(-1);
  if (length < kMinLengthToCount || length > INT32_MAX || rows.numel() < kMinElementsToCount) {
    return rows.argsort().gather(-1, ranks);
  }
  const Tensor key = count_digits(rows, ranks, rows.element_size() == 8 ? 64 : 32, {});
  const auto position_bits = static_cast<int>(std::bit_width<uint64_t>(length - 1));
  return count_digits(rows, ranks, position_bits, key).to(at::kLong);
}

Tensor rank_tensor(const Tensor& rows, int64_t rank) {
  return at::scalar_tensor(rank, rows.options().dtype(at::kLong));
}

template <bool kSkipsNan>
Tensor position_of_median(const Tensor& rows) {
  const int64_t length = rows.size(-1);
  if (!rows.is_floating_point()) return position_of_rank(rows, rank_tensor(rows, (length - 1) / 2));
  // NaN sorts last, so the count of numbers is the rank of the first.
  const Tensor numbers = rows.eq(rows).sum(-1, /*keepdim=*/true);
  return position_of_rank(rows, kSkipsNan
                                    ? numbers.sub(1).div(2, "trunc")
                                    : numbers.masked_fill(numbers == length, (length - 1) / 2));
}

// The last place of the smallest among the most frequent values.
Tensor position_of_mode(const Tensor& rows) {
  const auto [sorted, order] = rows.sort();
  const Tensor run_start = std::get<1>(run_starts(sorted).cummax(-1));
  const Tensor into_run = at::arange(rows.size(-1), order.options()) - run_start;
  return order.gather(-1, into_run.argmax(-1, /*keepdim=*/true));
}

struct Statistic {
  const char* name;
  Dtypes accepted;
  std::function<Tensor(const Tensor& rows)> position;
};

Picked pick(const Statistic& statistic, const Tensor& self, int64_t dim, bool keepdim,
            Tensor& values, Tensor& indices) {
  dim = at::maybe_wrap_dim(dim, self.dim());
  at::native::zero_numel_check_dims(self, dim, statistic.name);
  TORCH_CHECK(values.device() == self.device() && indices.device() == self.device(), statistic.name,
              ": expected the outputs on ", self.device(), ", but got ", values.device(), " and ",
              indices.device());
  TORCH_CHECK(values.scalar_type() == self.scalar_type() && indices.scalar_type() == at::kLong,
              statistic.name, ": expected outputs of ", self.scalar_type(), " and Long, but got ",
              values.scalar_type(), " and ", indices.scalar_type());
  check_dtype(statistic.name, self.scalar_type(), statistic.accepted);
  {
    TORCH_EXT_IF_NAMED(const at::NoNamesGuard no_names;)
    const Tensor rows = as_rows(self, dim);
    const Tensor positions =
        self.dim() == 0 ? rank_tensor(rows, 0).unsqueeze(0) : statistic.position(rows);
    const auto give = [&](const Tensor& column, Tensor& out) {
      const Tensor shaped =
          keepdim && self.dim() > 0 ? column.movedim(-1, dim) : column.squeeze(-1);
      at::native::resize_output(out, shaped.sizes());
      out.copy_(shaped);
    };
    give(self.dim() == 0 ? rows : rows.gather(-1, positions), values);
    give(positions, indices);
  }
  TORCH_EXT_IF_NAMED(
      at::namedinference::propagate_names_for_reduction(values, self, dim, keepdim);
      at::namedinference::propagate_names_for_reduction(indices, self, dim, keepdim);)
  return {values, indices};
}

Picked kthvalue_out(const Tensor& self, int64_t k, int64_t dim, bool keepdim, Tensor& values,
                    Tensor& indices) {
  const int64_t length = self.dim() == 0 ? 1 : self.size(dim);
  at::native::zero_numel_check_dims(self, dim, "kthvalue()");
  TORCH_CHECK(k >= 1 && k <= length, "kthvalue(): selected number k out of range for dimension ",
              at::maybe_wrap_dim(dim, self.dim()));
  at::assert_no_overlap(self, values);
  const auto position = [k](const Tensor& rows) {
    return position_of_rank(rows, rank_tensor(rows, k - 1));
  };
  return pick({"kthvalue()", self.dim() == 0 ? kEverything : kReals, position}, self, dim, keepdim,
              values, indices);
}

template <bool kSkipsNan>
Picked median_out(const Tensor& self, int64_t dim, bool keepdim, Tensor& values, Tensor& indices) {
  return pick({"median()", kReals, position_of_median<kSkipsNan>}, self, dim, keepdim, values,
              indices);
}

template <bool kSkipsNan>
Tensor median_of_all(const Tensor& self) {
  TORCH_EXT_IF_NAMED(const at::NoNamesGuard no_names;)
  if (self.numel() == 0)
    return at::full({}, NAN, self.options().dtype(at::kFloat)).to(self.dtype());
  check_dtype("median", self.scalar_type(), kReals);
  const Tensor row =
      self.is_non_overlapping_and_dense() ? self.as_strided({self.numel()}, {1}) : self.reshape(-1);
  return row.gather(0, position_of_median<kSkipsNan>(row).squeeze(0));
}

Picked mode_out(const Tensor& self, int64_t dim, bool keepdim, Tensor& values, Tensor& indices) {
  const bool computes = self.dim() > 0 && self.numel() > 0;
  return pick({"mode()", computes ? kReals | kBools : kEverything, position_of_mode}, self, dim,
              keepdim, values, indices);
}

std::tuple<Tensor, Tensor> mode(const Tensor& self, int64_t dim, bool keepdim) {
  Tensor values = at::empty({0}, self.options());
  Tensor indices = at::empty({0}, self.options().dtype(at::kLong));
  return mode_out(self, dim, keepdim, values, indices);
}

// ATen composes the quantiles from other operators, but checks a tensor's range only on the CPU.
template <auto kComposite, class... Out>
decltype(auto) quantile(const Tensor& self, const Tensor& q, std::optional<int64_t> dim,
                        bool keepdim, std::string_view interpolation, Out&... out) {
  if (q.is_privateuseone() && q.is_floating_point() && !at::isTensorSubclassLike(q)) {
    using kernels::Function;
    kernels::elementwise({"order", "quantile", Function::kFaults | Function::kMovesOnly},
                         q.scalar_type(),
                         kernels::loop_of({at::empty(q.sizes(), q.options()), q.resolve_neg()}));
  }
  return kComposite(self, q, dim, keepdim, interpolation, out...);
}

void add_quantiles(torch::Library& library) {
  library.impl("quantile", quantile<TORCH_EXT_NATIVE(quantile, quantile)>);
  library.impl("nanquantile", quantile<TORCH_EXT_NATIVE(nanquantile, nanquantile)>);
  library.impl("quantile.out", quantile<TORCH_EXT_NATIVE(quantile_out, quantile_out), Tensor>);
  library.impl("nanquantile.out",
               quantile<TORCH_EXT_NATIVE(nanquantile_out, nanquantile_out), Tensor>);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("kthvalue.values", kthvalue_out);
  m.impl("median.dim_values", median_out<false>);
  m.impl("nanmedian.dim_values", median_out<true>);
  m.impl("median", median_of_all<false>);
  m.impl("nanmedian", median_of_all<true>);
  m.impl("mode", mode);
  m.impl("mode.values", mode_out);
  add_quantiles(m);
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, m) {
  add_quantiles(m);
}

}  // namespace
}  // namespace torch_ext::ops
