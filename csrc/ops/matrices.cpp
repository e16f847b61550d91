// Triangles, diagonals and cross products.
#include <ATen/ATen.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/TensorFactories.h>

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/order.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/structured.h"

namespace torch_ext::ops {
namespace {

enum Side : int8_t { kLower = 1, kUpper = -1 };

template <Side kSide>
constexpr auto kTriangle = [](auto& op, const at::Tensor& self, int64_t diagonal) {
  if (self.numel() == 0) return;
  check_dtype(kSide == kLower ? "tril" : "triu", self.scalar_type(),
              kNumbers | kBools | kComplex32);
  const int64_t rows = self.size(-2);
  const int64_t columns = self.size(-1);
  kernels::Loop loop = kernels::loop_of({op.output, self});
  const at::ScalarType carrier = kernels::carrier_dtype(self.element_size());
  for (kernels::Operand& operand : loop.operands) operand.dtype = operand.seen_as = carrier;
  // How many diagonals deep in the triangle an element lies.
  c10::DimVector strides(loop.rank(), 0);
  strides[0] = -kSide;
  strides[1] = kSide;
  loop.add_index(strides, rows + columns <= INT32_MAX ? at::kInt : at::kLong);
  loop.operands.back().origin = kSide * std::clamp(diagonal, -rows, columns);
  if (op.output.is_same(self)) {
    // Only the smallest rectangle around the elements that become zero needs a visit.
    const int shallower = kSide == kLower ? 0 : 1, deeper = 1 - shallower;
    const int64_t depth = loop.operands.back().origin;
    const int64_t kept = std::clamp<int64_t>(depth + 1, 0, loop.sizes[shallower]);
    loop.narrow(deeper, 0,
                std::clamp<int64_t>(loop.sizes[shallower] - 1 - depth, 0, loop.sizes[deeper]));
    loop.narrow(shallower, kept, loop.sizes[shallower] - kept);
    if (loop.numel() == 0) return;
  }
  kernels::sort_and_merge(loop, 0, loop.rank(), 0);
  kernels::elementwise({"matrices", "triangle", kernels::Function::kMovesOnly}, carrier,
                       std::move(loop));
};

template <Side kSide>
at::Tensor triangle_indices(int64_t rows, int64_t columns, int64_t offset,
                            std::optional<at::ScalarType> dtype, std::optional<at::Layout> layout,
                            std::optional<at::Device> device, std::optional<bool> pinned) {
  at::native::check_args(rows, columns, layout);
  check_dtype(kSide == kLower ? "tril_indices" : "triu_indices", dtype.value_or(at::kLong),
              kIndices);
  // An upper triangle is a lower one, walked from the far corner.
  offset = std::clamp(offset, -rows, columns);
  if (kSide == kUpper) offset = columns - rows - offset;
  const int64_t count = at::native::get_tril_size(rows, columns, offset);
  const at::Tensor result =
      at::empty({2, count}, dtype.value_or(at::kLong), layout, device, pinned, std::nullopt);
  if (count == 0) return result;
  const int64_t skipped = std::max<int64_t>(-offset, 0);
  const int64_t shortest = std::clamp<int64_t>(offset + 1, 1, columns);
  const int64_t growing = std::min(rows - skipped, columns - shortest);
  const bool narrow = std::max({count, rows, columns}) <= INT32_MAX / 4;
  const at::ScalarType compute = narrow ? at::kInt : at::kLong;
  kernels::Loop loop = kernels::loop_of({result[0], result[1]}, /*outputs=*/2);
  for (kernels::Operand& output : loop.operands) output.seen_as = compute;
  loop.add_index({kSide}, compute);
  loop.operands.back().origin = kSide == kLower ? 0 : count - 1;
  for (const int64_t value : {shortest, growing, kSide == kLower ? skipped : rows - 1 - skipped,
                              kSide == kLower ? 0 : columns - 1, int64_t{kSide}}) {
    loop.operands.push_back(kernels::constant(at::Scalar(value), compute));
  }
  kernels::elementwise({"matrices", "triangle_indices"}, compute, std::move(loop));
  return result;
}

at::Tensor& eye_out(int64_t rows, int64_t columns, at::Tensor& out) {
  TORCH_CHECK(rows >= 0, "n must be greater or equal to 0, got ", rows);
  TORCH_CHECK(columns >= 0, "m must be greater or equal to 0, got ", columns);
  check_dtype("eye", out.scalar_type(), kNumbers | kBools | kFloat8s);
  out.resize_({rows, columns}).zero_().diagonal().fill_(1);
  return out;
}

at::Tensor trace(const at::Tensor& self) {
  check_dtype("trace", self.scalar_type(),
              runtime::kTraceTakesHalves ? kNumbers : kNumbers & ~kHalves);
  TORCH_CHECK(self.dim() == 2, "trace: expected a matrix, but got tensor with dim ", self.dim());
  return self.diagonal().sum();
}

constexpr auto kCross = [](auto& op, const at::Tensor& self, const at::Tensor& other, int64_t dim) {
  const at::Tensor& result = op.output;
  check_dtype("cross", self.scalar_type(), kNumbers);
  TORCH_CHECK(other.scalar_type() == self.scalar_type(), "Found dtype ", other.scalar_type(),
              " but expected ", self.scalar_type());
  at::assert_no_internal_overlap(result);
  at::assert_no_overlap(result, self);
  at::assert_no_overlap(result, other);
  std::vector<at::Tensor> components;
  for (const at::Tensor& vectors : {result, self, other}) {
    for (at::Tensor& component : vectors.expand_as(result).unbind(dim)) {
      components.push_back(std::move(component));
    }
  }
  kernels::Loop loop = kernels::loop_of(components, /*outputs=*/3);
  kernels::sort_and_merge(loop, 0, loop.rank(), 0);
  kernels::elementwise({"matrices", "cross"}, self.scalar_type(), std::move(loop));
};

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  using namespace at::meta;
  structured<structured_tril>(m, "tril", "tril.out", kTriangle<kLower>);
  structured<structured_triu>(m, "triu", "triu.out", kTriangle<kUpper>);
  structured<structured_linalg_cross>(m, "linalg_cross", "linalg_cross.out", kCross);
  m.impl("tril_indices", TORCH_FN(triangle_indices<kLower>));
  m.impl("triu_indices", TORCH_FN(triangle_indices<kUpper>));
  m.impl("eye.m_out", TORCH_FN(eye_out));
  m.impl("eye.out",
         [](int64_t size, at::Tensor& out) -> at::Tensor& { return eye_out(size, size, out); });
  add_kernel(m, "trace", trace);
}

}  // namespace
}  // namespace torch_ext::ops
