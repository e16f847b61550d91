// The product engine: result = alpha * sum(left * right) + beta * addend, over any strided
// dimensions. Matrix products and convolutions both describe themselves in these terms.
#pragma once

#include "csrc/kernels/loop.h"

namespace torch_ext::kernels {

// How the left operand of a convolution is padded. Outside its limits it reads as zero.
struct Padding {
  c10::SmallVector<int64_t, 3> limits;  // Of the coordinates, which are the loop's last operands.
  Extent memory;                        // The addresses that the operand's tensor holds.
};

class Product {
 public:
  // In elements.
  struct Strides {
    int64_t result = 0;
    int64_t left = 0;
    int64_t right = 0;
    int64_t addend = 0;
  };

  // How a dimension moves a coordinate.
  struct Slide {
    int coordinate;
    int64_t step;
  };

  // Only the tensors' addresses and dtypes count. Without an addend, pass an undefined tensor.
  Product(const at::Tensor& result, const at::Tensor& left, const at::Tensor& right,
          const at::Tensor& addend, const c10::Scalar& alpha = 1, const c10::Scalar& beta = 1);

  void shift(const Strides& distance);
  // Gives the coordinate's number. The left operand is there where it lies in [0, limit).
  int add_coordinate(int64_t start, int64_t limit);
  // A dimension of the result, and one that is summed. The latter must not be empty.
  void keep(int64_t size, const Strides& strides, std::optional<Slide> slide = {});
  void sum(int64_t size, const Strides& strides, std::optional<Slide> slide = {});

  void run();

 private:
  void add_dim(int dim, int64_t size, const Strides& strides, std::optional<Slide> slide);

  Loop loop_;
  Padding padding_;
};

}  // namespace torch_ext::kernels
