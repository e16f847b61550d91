// cdist and pdist, as reductions over a broadcast of the points that store no differences.
#include <ATen/ATen.h>
#include <ATen/ExpandUtils.h>

#include "csrc/kernels/stretches.h"
#include "csrc/ops/losses.h"
#include "csrc/ops/reductions.h"

namespace torch_ext::ops {
namespace {

using at::Tensor;
using kernels::number;

// The batch dimensions that two sets of points broadcast to, then `last`.
at::DimVector batched(const Tensor& x, const Tensor& y, at::IntArrayRef last) {
  TORCH_CHECK(x.dim() >= 2 && y.dim() >= 2 && x.size(-1) == y.size(-1),
              "cdist needs at least 2D tensors with the same number of columns, but got ",
              x.sizes(), " and ", y.sizes());
  at::DimVector sizes =
      at::infer_size_dimvector(x.sizes().slice(0, x.dim() - 2), y.sizes().slice(0, y.dim() - 2));
  sizes.append(last.begin(), last.end());
  return sizes;
}

at::ScalarType dtype_of(const char* name, const Tensor& x, const Tensor& y) {
  check_dtype(name, x.scalar_type(), kFullFloats);
  expect_dtype(y, x.scalar_type());
  return x.scalar_type();
}

// Stretches of the first points, each of which is little work beside a GPU's watchdog.
auto slices_of(const Tensor& x, const Tensor& y) {
  constexpr int64_t kMaxDifferences = int64_t{1} << 30;
  const int64_t for_each = c10::multiply_integers(batched(x, y, {y.size(-2), y.size(-1)}));
  return kernels::stretches(x.size(-2), std::max<int64_t>(kMaxDifferences / for_each, 1));
}

Tensor cdist(const Tensor& x, const Tensor& y, double order, std::optional<int64_t> mode) {
  TORCH_CHECK(x.is_floating_point() && y.is_floating_point(),
              "cdist only supports floating-point dtypes");
  TORCH_CHECK(order >= 0, "cdist only supports non-negative p values");
  const int64_t chosen = mode.value_or(0);
  TORCH_CHECK(chosen >= 0 && chosen <= 2, "possible modes: 0, 1, 2, but was: ", chosen);
  const at::DimVector sizes = batched(x, y, {x.size(-2), y.size(-2)});
  if (x.numel() == 0 || y.numel() == 0) return x.new_zeros(sizes);
  const at::ScalarType dtype = dtype_of("cdist", x, y);
  Tensor result = make_empty(sizes, x.options());
  for (const auto slice : slices_of(x, y)) {
    kernels::fold({{"distances", norm_function(order, x.size(-1))}, dtype, dtype},
                  {slice.of(result, -2).unsqueeze(-1)},
                  {slice.of(x, -2).unsqueeze(-2), y.unsqueeze(-3), number(order, dtype)},
                  {number(1 / order, dtype)});
  }
  return result;
}

Tensor cdist_backward(const Tensor& gradient, const Tensor& x, const Tensor& y, double order,
                      const Tensor& distances) {
  if (x.numel() == 0 || y.numel() == 0) return at::zeros_like(x);
  Tensor result = make_empty(batched(x, y, {x.size(-2), x.size(-1)}), x.options());
  if (order == 0) return result.zero_();
  const at::ScalarType dtype = dtype_of("cdist_backward", x, y);
  const char* name = order == 1          ? "slope_one"
                     : order == 2        ? "slope_two"
                     : order == INFINITY ? "slope_largest"
                                         : "slope_any";
  for (const auto slice : slices_of(x, y)) {
    const auto by_pair = [&](const Tensor& matrix) {
      return kernels::Term(slice.of(matrix, -2).unsqueeze(-1), dtype);
    };
    kernels::fold({{"distances", name}, dtype, dtype}, {slice.of(result, -2).unsqueeze(-2)},
                  {slice.of(x, -2).unsqueeze(-2), y.unsqueeze(-3), by_pair(distances),
                   by_pair(gradient), number(order, dtype)},
                  {number(1, dtype)});
  }
  return result;
}

// Some of pdist's points, each with the points from the first of them on.
struct Block {
  kernels::Stretch rows;
  kernels::Stretch columns;
  kernels::Stretch pairs;  // Its part of pdist's result.

  void move(const char* name, const kernels::Term& to, const kernels::Term& from) const {
    kernels::visit({"distances", name}, to.tensor.scalar_type(), {to},
                   {from, kernels::position(rows.length, -2), kernels::position(columns.length, -1),
                    kernels::constant(static_cast<int>(columns.length))});
  }

  Tensor unpack(const Tensor& list) const {
    Tensor block = list.new_empty({rows.length, columns.length});
    move("unpack_pairs", kernels::element("BLOCK", block), kernels::line("PAIRS", pairs.of(list)));
    return block;
  }
};

// Narrow blocks waste little on the pairs below the diagonal, and take little memory.
std::vector<Block> blocks_of(int64_t points, int64_t longest_line) {
  constexpr int64_t kMinRows = 64, kBlocks = 8, kMaxElements = 1 << 22;
  const int64_t most = std::max<int64_t>(std::min(kMaxElements, longest_line) / points, 1);
  const auto pairs_before = [&](int64_t row) { return row * (2 * points - row - 1) / 2; };
  std::vector<Block> blocks;
  for (const auto rows :
       kernels::stretches(points - 1, std::min(std::max(points / kBlocks, kMinRows), most))) {
    const int64_t first = pairs_before(rows.first);
    blocks.push_back({rows,
                      {rows.first, points - rows.first},
                      {first, pairs_before(rows.first + rows.length) - first}});
  }
  return blocks;
}

Tensor pdist(const Tensor& self, double order) {
  const int64_t points = self.size(0);
  Tensor result = make_empty({points * (points - 1) / 2}, self.options());
  if (result.numel() == 0) return result;
  for (const Block& block : blocks_of(points, kernels::longest_line(result))) {
    const Tensor distances =
        ops::cdist(block.rows.of(self, 0), block.columns.of(self, 0), order, {});
    block.move("pack_pairs", kernels::line("PAIRS", block.pairs.of(result)),
               kernels::element("BLOCK", distances));
  }
  return result;
}

Tensor pdist_backward(const Tensor& gradient, const Tensor& self, double order,
                      const Tensor& distances) {
  Tensor result = self.new_zeros(self.sizes());
  if (distances.numel() == 0) return result;
  const int64_t longest =
      std::min(kernels::longest_line(gradient), kernels::longest_line(distances));
  for (const Block& block : blocks_of(self.size(0), longest)) {
    const Tensor x = block.rows.of(self, 0), y = block.columns.of(self, 0);
    const Tensor gradients = block.unpack(gradient), lengths = block.unpack(distances);
    block.rows.of(result, 0).add_(cdist_backward(gradients, x, y, order, lengths));
    block.columns.of(result, 0).add_(cdist_backward(gradients.t(), y, x, order, lengths.t()));
  }
  return result;
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  add_kernel(m, "_cdist_forward", cdist);
  add_kernel(m, "_cdist_backward", cdist_backward);
  add_kernel(m, "_pdist_forward", pdist);
  add_kernel(m, "_pdist_backward", pdist_backward);
}

}  // namespace
}  // namespace torch_ext::ops
