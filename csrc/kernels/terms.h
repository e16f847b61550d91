// Launches over tensors that broadcast together, each in a dtype of its own.
#pragma once

#include "csrc/kernels/reduce.h"

namespace torch_ext::kernels {

// One operand of a function.
struct Term {
  Term(at::Tensor tensor) : tensor(std::move(tensor)) {}
  Term(at::Tensor tensor, ScalarType seen_as) : tensor(std::move(tensor)), seen_as(seen_as) {}
  Term(Operand constant) : operand(std::move(constant)) {}

  at::Tensor tensor;
  std::optional<ScalarType> seen_as;
  std::optional<Operand> operand;  // In place of a tensor,
  c10::DimVector sizes;            // with these sizes, fastest first.
  const char* name = nullptr;
  std::optional<int64_t> line_dim;
};

using Terms = c10::ArrayRef<Term>;

// The int that counts along a dimension of this size. `dim` is negative, and counts from the end.
Term position(int64_t size, int64_t dim);

// The elementwise engine. The outputs have the shape that all the terms broadcast to.
void evaluate(const Function& function, ScalarType compute, Terms outputs, Terms inputs);

// The reduction engine, over the dimensions that the outputs lack. These must hold elements.
void fold(const Fold& fold, Terms outputs, Terms data, Terms side);

// The lines engine runs a function once at each position. The function reads and writes named
// terms itself, as shaders/lines.comp describes, and takes the other inputs as parameters. A
// name must be a literal, and stays undefined in the shader if its tensor is.
Term element(const char* name, at::Tensor tensor);
// Gives each position all of dimension `dim`, which takes no part in broadcasting.
Term line(const char* name, at::Tensor tensor, int64_t dim = -1);

enum class Packets : uint8_t { None, AlongLastDim };

// The outputs must be named, and the named inputs come first.
void visit(const Function& function, ScalarType compute, Terms outputs, Terms inputs,
           Packets packets = Packets::None);

}  // namespace torch_ext::kernels
