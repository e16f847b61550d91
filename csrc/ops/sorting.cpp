// sort and topk.
#include "csrc/ops/sorting.h"

#include <ATen/ATen.h>
#include <ATen/MemoryOverlap.h>

#include <bit>

#include "csrc/kernels/order.h"
#include "csrc/kernels/reduce.h"
#include "csrc/kernels/sort.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/structured.h"

namespace torch_ext::ops {
namespace {

// Below these, narrowing down the candidates of topk costs more than sorting them.
constexpr int64_t kMinElementsToNarrow = 1 << 15;
constexpr int64_t kMinChunk = 16;
constexpr int64_t kMinNarrowing = 3;

// The size of `values` says how many elements of each row to keep.
void sort_rows(const at::Tensor& rows, bool descending, const at::Tensor& values,
               const at::Tensor& indices) {
  at::assert_no_internal_overlap(values);
  at::assert_no_internal_overlap(indices);
  kernels::Loop loop = kernels::loop_of({values, indices, rows}, 2);
  loop.sizes[0] = rows.size(-1);
  kernels::sort(loop, descending, values.size(-1));
}

void sort(Structured<at::meta::structured_sort_stable>& op, const at::Tensor& self,
          std::optional<bool> /*stable*/, int64_t dim, bool descending) {
  if (self.dim() > 0) check_dtype("sort", self.scalar_type(), kReals | kBools | kWideUnsigned);
  sort_rows(as_rows(self, dim), descending, as_rows(op.output, dim),
            as_rows(op.second_output, dim));
}

// For each whole chunk of a row, an integer that orders as the chunk's best element does.
at::Tensor chunk_scores(const at::Tensor& rows, int64_t chunk, bool largest) {
  const at::Tensor chunks = rows.unfold(-1, chunk, chunk);
  const at::ScalarType dtype =
      kernels::carrier_dtype(c10::elementSize(kernels::value_dtype(rows.scalar_type())));
  at::Tensor scores = at::empty(chunks.sizes().slice(0, rows.dim()), rows.options().dtype(dtype));
  kernels::Loop loop = rows_loop(scores.unsqueeze(-1), {chunks});
  loop.operands.append(
      {kernels::constant(largest ? 1 : 0), kernels::constant(0, kernels::Role::Side)});
  kernels::reduce({order_function("first_key"), rows.scalar_type(), dtype}, std::move(loop));
  return scores;
}

// The k best elements of a row lie in its k best chunks, or after the last whole one.
at::Tensor candidates(const at::Tensor& rows, int64_t k, int64_t chunk, bool largest) {
  const at::Tensor best = std::get<1>(chunk_scores(rows, chunk, largest).topk(k, -1, false));
  const at::Tensor in_order = std::get<0>(best.sort()).unsqueeze(-1);
  at::Tensor positions = at::arange(chunk, best.options()).add(in_order, chunk).flatten(-2);
  const int64_t length = rows.size(-1);
  if (length % chunk == 0) return positions;
  at::DimVector sizes(rows.sizes());
  sizes.back() = length % chunk;
  const at::Tensor rest = at::arange(length - sizes.back(), length, best.options());
  return at::cat({positions, rest.expand(sizes)}, -1);
}

// Of equal elements, the earlier ones win.
void topk(Structured<at::meta::structured_topk>& op, const at::Tensor& self, int64_t k, int64_t dim,
          bool largest, bool /*sorted*/) {
  if (self.dim() > 0) check_dtype("topk", self.scalar_type(), kReals);
  if (op.output.numel() == 0) return;
  const at::Tensor rows = as_rows(self, dim);
  const at::Tensor values = as_rows(op.output, dim);
  const at::Tensor indices = as_rows(op.second_output, dim);
  const int64_t length = rows.size(-1);
  const int64_t chunk =
      std::max(kMinChunk, int64_t{1} << (std::bit_width<uint64_t>(length / k) / 2));
  if (rows.numel() < kMinElementsToNarrow || k * chunk * kMinNarrowing > length) {
    return sort_rows(rows, largest, values, indices);
  }
  const at::Tensor positions = candidates(rows, k, chunk, largest);
  const auto [best, among_candidates] = rows.gather(-1, positions).topk(k, -1, largest);
  values.copy_(best);
  indices.copy_(positions.gather(-1, among_candidates));
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  structured<at::meta::structured_sort_stable, 2>(m, "sort.stable", "sort.values_stable", sort);
  structured<at::meta::structured_topk, 2>(m, "topk", "topk.values", topk);
}

}  // namespace

at::Tensor as_rows(const at::Tensor& tensor, int64_t dim) {
  return tensor.dim() == 0 ? tensor.unsqueeze(0) : tensor.movedim(dim, -1);
}

kernels::Loop rows_loop(const at::Tensor& result, at::TensorList inputs) {
  std::vector tensors{result.expand_as(inputs[0])};
  for (const at::Tensor& input : inputs) tensors.push_back(input.expand_as(inputs[0]));
  kernels::Loop loop = kernels::loop_of(tensors);
  kernels::make_inner(loop, [](int d) { return d == 0; });
  return loop;
}

at::Tensor as_signed(const at::Tensor& self) {
  if (!is_among(self.scalar_type(), kWideUnsigned)) return self;
  return self.view(self.element_size() == 2 ? at::kShort
                                            : kernels::carrier_dtype(self.element_size()));
}

at::Tensor run_starts(const at::Tensor& rows) {
  at::Tensor starts = at::empty(rows.sizes(), rows.options().dtype(at::kBool));
  starts.slice(-1, 0, 1).fill_(true);
  at::Tensor later = starts.slice(-1, 1);
  at::ne_out(later, rows.slice(-1, 1), rows.slice(-1, 0, -1));
  return starts;
}

}  // namespace torch_ext::ops
