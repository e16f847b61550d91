#include "csrc/kernels/product.h"

#include "csrc/kernels/order.h"
#include "csrc/kernels/product_tiles.h"
#include "csrc/runtime/device.h"

namespace torch_ext::kernels {
namespace {

// The longest run up to `limit` that cuts `size` evenly, or else one that keeps words aligned.
int64_t run_for(int64_t size, int64_t limit) {
  constexpr int64_t kAligned = 32;
  const int64_t unit = limit >= 4 * kAligned ? kAligned : 1;
  const int64_t longest = limit / unit * unit;
  for (int64_t run = longest; 2 * run > longest; run -= unit) {
    if (size % run == 0) return run;
  }
  return longest;
}

// Turns the slowest part of the depth into outer dimensions, until at most `limit` is left.
void split_depth(Loop loop, int64_t limit, std::vector<Loop>& pieces) {
  while (loop.count(0, loop.inner) > limit) {
    const int last = loop.inner - 1;
    const int64_t fitting = limit / loop.count(0, last);
    if (fitting <= 1) {
      --loop.inner;
      continue;
    }
    Loop rest = loop.split_dim(last, run_for(loop.sizes[last], fitting));
    if (rest.numel() > 0) pieces.push_back(std::move(rest));
  }
  pieces.push_back(std::move(loop));
}

// Each piece of the depth writes its own sums, and the reduction engine adds them up in order.
void run_split(const Loop& loop, const Padding& padding, int64_t limit) {
  std::vector<Loop> pieces;
  for_each_piece(loop, 0, loop.inner, max_unsplit_bytes(*loop.device), INT64_MAX,
                 [&](const Loop& piece) { split_depth(piece, limit, pieces); });
  const int outer = loop.rank() - loop.inner;
  Loop total = loop;
  total.inner = 1;
  for (int d = 0; d < loop.inner; ++d) total.narrow(d, 0, 1);
  total.operands.resize(kCoordinates);
  total.operands.erase(total.operands.begin() + kRight);
  sort_and_merge(total, 0, loop.inner, kResult);
  total.sizes[0] = 0;
  for (const Loop& piece : pieces) total.sizes[0] += piece.count(piece.inner, piece.rank() - outer);

  const Fold fold = product_fold(loop.operands[kLeft].dtype);
  c10::DataPtr memory;
  move_dim(total, 0, outer);
  total.operands[kLeft] = temporary(total, fold.part, memory);
  move_dim(total, outer, 0);

  const Operand& parts = total.operands[kLeft];
  int64_t origin = parts.origin;
  for (Loop& piece : pieces) {
    Operand& written = piece.operands[kResult] = parts;
    written.origin = origin;
    written.strides.assign(piece.inner, 0);
    int64_t stride = parts.strides[0];
    for (int d = piece.inner; d < piece.rank() - outer; ++d) {
      written.strides.push_back(std::exchange(stride, stride * piece.sizes[d]));
    }
    origin += stride;
    written.strides.append(parts.strides.begin() + 1, parts.strides.end());
    piece.operands[kAddend] = constant(0, fold.part, Role::Side);
    sort_and_merge(piece, piece.inner, piece.rank(), kResult);
    launch_tiles(piece, padding, /*writes_parts=*/true);
  }
  reduce(fold, std::move(total), {.reads_parts = true});
}

// Whether no element of either operand is used twice, so that tiles would gain nothing.
bool is_dot(const Loop& loop) {
  for (int d = loop.inner; d < loop.rank(); ++d) {
    const bool shared =
        loop.operands[kLeft].strides[d] == 0 || loop.operands[kRight].strides[d] == 0;
    if (loop.sizes[d] > 1 && shared) return false;
  }
  return true;
}

}  // namespace

Product::Product(const at::Tensor& result, const at::Tensor& left, const at::Tensor& right,
                 const at::Tensor& addend, const c10::Scalar& alpha, const c10::Scalar& beta)
    : loop_{&runtime::device_at(result.device().index()), {1, 1}, {}, 1, 1} {
  const ScalarType value = value_dtype(left.scalar_type());
  const auto add = [&](const at::Tensor& tensor, Role role) {
    Operand& operand = loop_.operands.emplace_back(whole(tensor, value));
    if (loop_.operands.size() == kLeft + 1) {
      padding_.memory = {operand.origin, operand.origin + operand.reach + operand.size()};
    }
    operand.role = role;
    operand.reach = 0;
    operand.strides = {0, 0};
  };
  loop_.operands.reserve(kCoordinates + 3);
  for (const at::Tensor* tensor : {&result, &left, &right}) add(*tensor, Role::Data);
  if (addend.defined()) {
    add(addend, Role::Side);
  } else {
    loop_.operands.push_back(constant(0, value, Role::Side));
  }
  loop_.operands.push_back(constant(alpha, value, Role::Side));
  loop_.operands.push_back(constant(addend.defined() ? beta : 0, value, Role::Side));
}

void Product::shift(const Strides& distance) {
  const std::array by{distance.result, distance.left, distance.right, distance.addend};
  for (size_t k = 0; k < by.size(); ++k)
    loop_.operands[k].origin += by[k] * loop_.operands[k].size();
}

int Product::add_coordinate(int64_t start, int64_t limit) {
  loop_.add_index(c10::DimVector(loop_.rank(), 0), at::kInt);
  loop_.operands.back().origin = start;
  padding_.limits.push_back(limit);
  return static_cast<int>(padding_.limits.size()) - 1;
}

void Product::add_dim(int dim, int64_t size, const Strides& strides, std::optional<Slide> slide) {
  loop_.insert_dim(dim, size);
  const std::array by{strides.result, strides.left, strides.right, strides.addend};
  for (size_t k = 0; k < by.size(); ++k) {
    Operand& operand = loop_.operands[k];
    if (operand.source == Source::Memory) operand.strides[dim] = by[k] * operand.size();
  }
  if (slide) loop_.operands[kCoordinates + slide->coordinate].strides[dim] = slide->step;
}

void Product::keep(int64_t size, const Strides& strides, std::optional<Slide> slide) {
  if (size != 1) add_dim(loop_.rank(), size, strides, slide);
}

void Product::sum(int64_t size, const Strides& strides, std::optional<Slide> slide) {
  if (size != 1) add_dim(loop_.inner++, size, strides, slide);
}

void Product::run() {
  if (loop_.numel() == 0) return;
  loop_.inner = sort_and_merge(loop_, 0, loop_.inner, kLeft);
  sort_and_merge(loop_, loop_.inner, loop_.rank(), kResult);
  if (padding_.limits.empty() && is_dot(loop_)) {
    return reduce(product_fold(loop_.operands[kLeft].dtype), loop_);
  }
  const int64_t limit = best_depth(loop_, padding_);
  const auto is_near = [&](int k) {
    const Extent extent = loop_.extent(loop_.operands[k], 0, loop_.inner);
    return extent.end - extent.begin <= max_unsplit_bytes(*loop_.device);
  };
  if (loop_.count(0, loop_.inner) > limit || !is_near(kLeft) || !is_near(kRight)) {
    return run_split(loop_, padding_, limit);
  }
  launch_tiles(loop_, padding_, /*writes_parts=*/false);
}

}  // namespace torch_ext::kernels
