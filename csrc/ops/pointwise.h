// From an ATen iterator to the elementwise engine.
#pragma once

#include "csrc/kernels/elementwise.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/structured.h"

namespace torch_ext::ops {

struct Pointwise {
  enum Rules : uint8_t {
    kGivesBool = 1,
    kKeepsIntegers = 2,  // Integers pass unchanged.
    kWideScalar = 4,     // A scalar second operand is not rounded to a half dtype first.
  };

  kernels::Function function;
  Dtypes accepted;
  int rules = 0;
};

// The iterator's loop, with every input and output seen as the common dtype.
kernels::Loop pointwise_loop(const at::TensorIteratorBase& iter, int rules = 0);

// The function takes the iterator's inputs, then `constants`.
void run_pointwise(const Pointwise& op, const at::TensorIteratorBase& iter,
                   std::initializer_list<kernels::Operand> constants = {});

// Registers all three forms of an operator whose function takes just the iterator's inputs.
template <class Meta>
void pointwise(torch::Library& library, const char* name, const char* out_name,
               const Pointwise& op) {
  structured<Meta>(library, name, out_name,
                   [op](const at::TensorIteratorBase& iter, const auto&... /*arguments*/) {
                     run_pointwise(op, iter);
                   });
}

}  // namespace torch_ext::ops
