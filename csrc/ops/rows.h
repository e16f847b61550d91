// From tensors to the row engine, for softmax and the normalisation layers.
#pragma once

#include <ATen/core/Tensor.h>

#include <bitset>

#include "csrc/kernels/rows.h"

namespace torch_ext::ops {

using Dims = std::bitset<64>;

// Dimensions [first, last).
inline Dims dims_between(int64_t first, int64_t last) {
  return (~Dims() << first) & ~(~Dims() << last);
}

// How an operator sees its input. Any tensor with as many elements can take this shape.
struct RowShape {
  at::DimVector sizes;
  Dims row;
  Dims weight = {};  // Those along which a layer's parameters vary.

  at::DimVector sizes_along(Dims dims) const;  // With 1 for the others.
  int64_t length() const { return c10::multiply_integers(sizes_along(row)); }
};

// What a tensor has one value for.
enum class Per : uint8_t { Element, Row, Weight };

// Collects operands in the order that the GLSL functions take them: outputs, data, side inputs.
class RowLoop {
 public:
  // Refuses an input that is not floating point.
  RowLoop(const char* name, const at::Tensor& input, const RowShape& shape);

  RowLoop& output(const at::Tensor& tensor, Per per = Per::Element);
  // An undefined tensor reads as `otherwise`, if that is given.
  RowLoop& data(const at::Tensor& tensor, Per per = Per::Element,
                std::optional<double> otherwise = std::nullopt);
  RowLoop& data(double value);
  RowLoop& side(const at::Tensor& tensor);
  RowLoop& side(double value);

  // Each of these spends the loop, and runs the section `name` of shaders/ops/<file>.glsl.
  void map_rows(const char* file, int parts, int summary);
  void fold_rows(const char* file, int parts, int summary);
  void reduce_to_weights(const char* file, int parts);
  void map_elements(const char* file);

 private:
  RowLoop& add(const at::Tensor& tensor, Per per, kernels::Role role, bool written = false);
  RowLoop& add(double value, kernels::Role role);
  kernels::Loop with_inner(Dims dims);

  const char* name_;
  const RowShape& shape_;
  at::ScalarType compute_;
  kernels::Loop loop_;
  std::vector<at::Tensor> copies_;
};

}  // namespace torch_ext::ops
