#include "csrc/kernels/product_shape.h"

#include <bit>

namespace torch_ext::kernels {

int64_t count_of(const ProductAxes& axes) {
  int64_t count = 1;
  for (const ProductAxis& axis : axes) count *= axis.size;
  return count;
}

// Gives each dimension's stride in the packed place. A coordinate that never leaves its limits
// needs no field.
c10::DimVector ProductShape::pack_places(const Loop& loop, const Padding& padding) {
  c10::DimVector strides(loop.rank(), 0);
  for (size_t c = 0; c < padding.limits.size(); ++c) {
    const Operand& coordinate = loop.operands[kCoordinates + c];
    const Extent extent = loop.extent(coordinate);
    const int64_t low = coordinate.origin + extent.begin;
    const int64_t end = coordinate.origin + extent.end;
    if (low >= 0 && end <= padding.limits[c]) continue;
    const int64_t first_inside = std::clamp<int64_t>(0, low, end);
    const int64_t last_inside = std::clamp(padding.limits[c], low, end) - 1;
    const int shift = place_bits;
    const int width = static_cast<int>(std::bit_width(static_cast<uint64_t>(end - low)));
    place_bits += width + 1;
    if (place_bits > 32) break;
    const int64_t guard = int64_t{1} << width;
    place_guards += guard << shift;
    start[kPlace] += (guard + coordinate.origin - first_inside) << shift;
    place_mirror += (2 * guard + last_inside - first_inside) << shift;
    for (int d = 0; d < loop.rank(); ++d) strides[d] += coordinate.strides[d] << shift;
    windowed = kLeft;
  }
  return strides;
}

ProductShape::ProductShape(const Loop& loop, const Padding& padding)
    : operands(loop.operands.begin(), loop.operands.begin() + kCoordinates) {
  const c10::DimVector places = pack_places(loop, padding);
  for (int d = 0; d < loop.rank(); ++d) {
    if (loop.sizes[d] == 1) continue;
    ProductAxis axis{loop.sizes[d]};
    for (int k = kResult; k <= kAddend; ++k) {
      if (operands[k].source == Source::Memory) axis.strides[k] = operands[k].strides[d];
    }
    axis.strides[kPlace] = places[d];
    const bool moves_left = axis.strides[kLeft] != 0 || places[d] != 0;
    (d < loop.inner              ? depth
     : axis.strides[kRight] == 0 ? rows
     : moves_left                ? batches
                                 : columns)
        .push_back(axis);
  }
  for (int k = kResult; k <= kAddend; ++k) {
    Operand& operand = operands[k];
    if (operand.source != Source::Memory) continue;
    const Extent extent = loop.extent(operand);
    int64_t length = extent.end - extent.begin;
    if (k == kLeft && !padding.limits.empty()) {
      // The padding is not memory, so the span slides into the tensor.
      const auto [begin, end] = padding.memory;
      length = std::min(length, end - begin);
      const int64_t origin = std::clamp(operand.origin + extent.begin, begin, end - length);
      start[kLeft] = std::exchange(operand.origin, origin) - origin;
    }
    operand.reach = length - operand.size();
    operand.role = k == kAddend ? Role::Side : Role::Own;
  }
}

void ProductShape::transpose() {
  std::swap(rows, columns);
  std::swap(start[kLeft], start[kRight]);
  std::swap(operands[kLeft], operands[kRight]);
  for (ProductAxes* axes : {&depth, &rows, &columns, &batches}) {
    for (ProductAxis& axis : *axes) std::swap(axis.strides[kLeft], axis.strides[kRight]);
  }
  if (windowed != 0) windowed = kLeft + kRight - windowed;
}

void ProductShape::flatten() {
  columns.append(rows);
  columns.append(batches);
  rows.clear();
  batches.clear();
  std::ranges::sort(columns, {}, [](const ProductAxis& axis) { return axis.strides[kResult]; });
}

void ProductShape::reverse(ProductAxis& axis) {
  for (size_t k = 0; k < start.size(); ++k) {
    start[k] += (axis.size - 1) * axis.strides[k];
    axis.strides[k] = -axis.strides[k];
  }
}

bool ProductShape::lies_along_depth(int operand, const ProductAxes& side) const {
  const int64_t deep = pitch(operand, depth);
  const int64_t wide = pitch(operand, side);
  return deep < wide || (deep == wide && count_of(depth) > count_of(side));
}

int64_t ProductShape::word_run(int operand, const ProductAxes& along, int64_t limit) const {
  const int64_t size = operands[operand].size();
  int64_t dense = 1;
  int64_t offsets = operands[operand].origin | start[operand];
  for (const ProductAxes* axes : {&depth, &rows, &columns, &batches}) {
    bool in_word = axes == &along;
    for (const ProductAxis& axis : *axes) {
      in_word = in_word && axis.strides[operand] == dense * size &&
                (operand != windowed || axis.strides[kPlace] == 0);
      if (in_word) {
        dense *= axis.size;
      } else {
        offsets |= axis.strides[operand];
      }
    }
  }
  const auto divisor = static_cast<uint64_t>(offsets / size | dense | limit);
  return int64_t{1} << std::countr_zero(divisor);
}

int64_t ProductShape::pitch(int operand, const ProductAxes& along) {
  const int64_t stride = along.empty() ? 0 : std::abs(along[0].strides[operand]);
  return stride == 0 ? INT64_MAX : stride;
}

}  // namespace torch_ext::kernels
