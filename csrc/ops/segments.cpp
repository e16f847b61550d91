// One invocation folds a segment. To bound its loop, an earlier launch folds each aligned chunk of
// positions that lies inside a segment, and the invocation takes such a chunk in one step.
#include "csrc/ops/segments.h"

#include <ATen/ATen.h>

#include <bit>

#include "csrc/kernels/stretches.h"
#include "csrc/kernels/terms.h"
#include "csrc/ops/memory.h"

namespace torch_ext::ops {
namespace {

using at::Tensor;
using kernels::constant;
using kernels::element;
using kernels::line;

constexpr int kMinChunkShift = 6;
constexpr int64_t kMaxUnchunked = 512;
// For one launch. Chunks as long as its square root keep every loop to some thousands of steps.
constexpr int64_t kMaxPositions = 1 << 24;

// The folds of some segments, with the winners of a maximum if it has them.
struct Totals {
  Tensor values;
  Tensor winners;
};

Tensor make_rows(const Tensor& starts, const Tensor& table, at::ScalarType dtype) {
  at::DimVector sizes(starts.sizes());
  sizes.push_back(table.size(-1));
  return make_empty(sizes, table.options().dtype(dtype));
}

// A line of rows, which every segment of its batch shares.
kernels::Term shared_rows(const char* name, const Tensor& rows) {
  return line(name, rows.defined() ? rows.unsqueeze(-3) : rows, -2);
}

// The fold of as many positions and rows as one launch can reach.
class Window {
 public:
  Window(Segments segments, int64_t first_row, const SegmentFold& fold)
      : segments_(std::move(segments)),
        first_row_(first_row),
        fold_(fold),
        positions_(segments_.rows.defined() ? segments_.rows.size(0) : segments_.table.size(-2)),
        chunk_shift_(
            std::max(static_cast<int>(std::bit_width<uint64_t>(positions_)) / 2, kMinChunkShift)) {}

  void run(const Totals& out, const Totals& earlier, const Tensor& counts) const {
    const Totals chunks = positions_ > kMaxUnchunked ? fold_chunks() : Totals();
    launch(out, earlier, chunks, segments_.starts, segments_.ends, counts, fold_.initial,
           chunk_shift_);
  }

 private:
  Totals fold_chunks() const {
    const Tensor& table = segments_.table;
    at::DimVector sizes(segments_.starts.sizes());
    sizes.back() = -1;
    const Tensor edges =
        at::arange(0, positions_ + 1, 1 << chunk_shift_, segments_.starts.options()).expand(sizes);
    const Tensor passed = at::searchsorted(segments_.starts, edges, /*out_int32=*/true);
    const Tensor starts = edges.slice(-1, 0, -1);
    const Tensor ends = make_empty(starts.sizes(), starts.options());
    // A chunk in which a segment starts is of no use, and becomes empty.
    kernels::evaluate({"segments", "chunk_ends"}, starts.scalar_type(), {ends},
                      {starts, edges.slice(-1, 1), passed.slice(-1, 0, -1), passed.slice(-1, 1)});
    Totals chunks{make_rows(starts, table, kernels::value_dtype(table.scalar_type()))};
    if (fold_.winners.defined())
      chunks.winners = make_rows(starts, table, fold_.winners.scalar_type());
    launch(chunks, {}, {}, starts, ends, {},
           neutral_of(fold_.combine, table.scalar_type()).toDouble(), 0);
    return chunks;
  }

  void launch(const Totals& out, const Totals& earlier, const Totals& chunks, const Tensor& starts,
              const Tensor& ends, const Tensor& counts, double initial, int chunk_shift) const {
    constexpr std::array kNames{"segment_sum", "segment_product", "segment_maximum",
                                "segment_minimum"};
    const at::ScalarType dtype = segments_.table.scalar_type();
    kernels::visit(
        {"segments", kNames.at(static_cast<size_t>(fold_.combine) - 1)}, dtype,
        {element("TOTALS", out.values), element("WINNERS", out.winners)},
        {shared_rows("TABLE", segments_.table), line("ROWS", segments_.rows),
         line("FACTORS", segments_.factors), shared_rows("CHUNKS", chunks.values),
         shared_rows("CHUNK_WINNERS", chunks.winners), element("EARLIER", earlier.values),
         element("EARLIER_WINNERS", earlier.winners), starts.unsqueeze(-1), ends.unsqueeze(-1),
         counts.defined() ? kernels::Term(counts.unsqueeze(-1)) : constant(1),
         kernels::number(initial, dtype), constant(first_row_), constant(segments_.skipped),
         constant(static_cast<int>(positions_)), constant(chunk_shift)},
        kernels::Packets::AlongLastDim);
  }

  Segments segments_;
  int64_t first_row_;
  const SegmentFold& fold_;
  int64_t positions_;
  int chunk_shift_;
};

// Each position and its row meet in exactly one window.
std::vector<Window> windows_of(const Segments& all, const SegmentFold& fold) {
  const auto from = [&](int64_t position) {
    Segments part = all;
    if (position == 0) return part;
    part.starts = all.starts - position;
    part.ends = all.ends - position;
    return part;
  };
  std::vector<Window> windows;
  const int64_t most_rows = kernels::longest_line(all.table, -2);
  if (!all.rows.defined()) {
    for (const auto rows :
         kernels::stretches(all.table.size(-2), std::min(most_rows, kMaxPositions))) {
      Segments part = from(rows.first);
      part.table = rows.of(all.table, -2);
      windows.emplace_back(std::move(part), rows.first, fold);
    }
    return windows;
  }
  int64_t longest = std::min(kernels::longest_line(all.rows), kMaxPositions);
  if (all.factors.defined()) longest = std::min(longest, kernels::longest_line(all.factors));
  for (const auto positions : kernels::stretches(all.rows.size(0), longest)) {
    Segments part = from(positions.first);
    part.rows = positions.of(all.rows);
    part.factors = positions.of(all.factors);
    for (const auto rows : kernels::stretches(all.table.size(-2), most_rows)) {
      part.table = rows.of(all.table, -2);
      windows.emplace_back(part, rows.first, fold);
    }
  }
  return windows;
}

}  // namespace

Tensor fold_segments(const Segments& segments, const SegmentFold& fold) {
  const at::ScalarType dtype = segments.table.scalar_type();
  const Totals out{make_rows(segments.starts, segments.table, dtype), fold.winners};
  if (out.values.numel() == 0) return out.values;
  const std::vector<Window> windows = windows_of(segments, fold);
  Totals so_far;
  if (windows.size() > 1) {
    const Totals carried{out.values.to(kernels::value_dtype(dtype)), fold.winners};
    for (size_t k = 0; k + 1 < windows.size(); ++k) {
      windows[k].run(carried, std::exchange(so_far, carried), {});
    }
  }
  windows.back().run(out, so_far, fold.counts);
  return out.values;
}

Tensor sum_by_key(const char* name, const Tensor& keys, int64_t key_count, int64_t skipped_key,
                  bool averages, Segments segments) {
  // Narrow keys sort faster. Those that do not count become the largest.
  const auto options = keys.options().dtype(key_count < INT32_MAX ? at::kInt : at::kLong);
  const Tensor checked = make_empty(keys.sizes(), options);
  kernels::evaluate({"embedding", name, kernels::Function::kFaults}, at::kLong, {checked},
                    {keys, constant(key_count), constant(skipped_key)});
  const auto [sorted, order] = checked.view(-1).sort(/*stable=*/std::optional(true), 0);
  const Tensor edges = at::searchsorted(sorted, at::arange(key_count + 1, options),
                                        /*out_int32=*/keys.numel() <= INT32_MAX);
  segments.starts = edges.slice(0, 0, -1);
  segments.ends = edges.slice(0, 1);
  segments.rows = segments.rows.defined() ? segments.rows.index_select(0, order) : order;
  if (segments.factors.defined()) segments.factors = segments.factors.index_select(0, order);
  return fold_segments(segments, {.counts = averages ? segments.ends - segments.starts : Tensor()});
}

}  // namespace torch_ext::ops
