// A product's loop as its shaders see it: depth, rows, columns and batches.
#pragma once

#include "csrc/kernels/product.h"

namespace torch_ext::kernels {

// The operands of a product's loop.
enum ProductOperand : uint8_t { kResult, kLeft, kRight, kAddend, kAlpha, kBeta, kCoordinates };

// The fifth part of a Spot in shaders/lib/product.glsl.
inline constexpr int kPlace = 4;

struct ProductAxis {
  int64_t size = 1;
  std::array<int64_t, 5> strides{};
};

using ProductAxes = c10::SmallVector<ProductAxis, 4>;

int64_t count_of(const ProductAxes& axes);

struct ProductShape {
  ProductShape(const Loop& loop, const Padding& padding);

  // Multiplies the transposes in the other order.
  void transpose();
  // Makes every axis of the result a column, in the result's order.
  void flatten();
  // Walks one of its axes of the depth from the other end.
  void reverse(ProductAxis& axis);

  bool lies_along_depth(int operand, const ProductAxes& side) const;
  bool result_lies_along_rows() const { return pitch(kResult, rows) < pitch(kResult, columns); }
  // The most elements, up to `limit`, that the operand can load as one word along these axes.
  int64_t word_run(int operand, const ProductAxes& along, int64_t limit) const;
  // The smallest distance between the operand's elements along these axes.
  static int64_t pitch(int operand, const ProductAxes& along);

  c10::SmallVector<Operand, kCoordinates> operands;  // Each spans all that it may be read at.
  ProductAxes depth;
  ProductAxes rows;
  ProductAxes columns;
  ProductAxes batches;
  int windowed = 0;                // The operand that has padding, if any.
  std::array<int64_t, 5> start{};  // The spot of the first element.
  uint32_t place_mirror = 0;
  uint32_t place_guards = 0;
  int place_bits = 0;  // A launch can take 32.

 private:
  c10::DimVector pack_places(const Loop& loop, const Padding& padding);
};

}  // namespace torch_ext::kernels
