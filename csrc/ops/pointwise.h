// From an ATen iterator to the elementwise engine.
#pragma once

#include "csrc/kernels/elementwise.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/structured.h"

namespace torch_ext::ops {

struct Pointwise {
  enum Rules : uint8_t {
    kGivesBool = 1,
    kKeepsIntegers = 2,    // Integers pass unchanged.
    kWideScalar = 4,       // A scalar second operand is not rounded to a half dtype first.
    kNarrowArguments = 8,  // Scalar arguments are rounded to a half dtype, and must fit in it.
  };

  kernels::Function function;
  Dtypes accepted;
  int rules = 0;
};

// The function takes the iterator's inputs, then `constants`.
void run_pointwise(const Pointwise& op, const at::TensorIteratorBase& iter,
                   c10::ArrayRef<kernels::Operand> constants = {});

void run_with_scalars(const Pointwise& op, const at::TensorIteratorBase& iter,
                      c10::ArrayRef<at::Scalar> scalars, c10::ArrayRef<bool> flags = {});

// The function takes the iterator's inputs, then those of `arguments` that are Scalars, as T, then
// those that are bools, as int.
template <class... Arguments>
void run_with_arguments(const Pointwise& op, const at::TensorIteratorBase& iter,
                        const Arguments&... arguments) {
  c10::SmallVector<at::Scalar, 4> scalars;
  c10::SmallVector<bool, 4> flags;
  [[maybe_unused]] const auto take = [&]<class Argument>(const Argument& argument) {
    if constexpr (std::is_same_v<Argument, at::Scalar>) scalars.push_back(argument);
    if constexpr (std::is_same_v<Argument, bool>) flags.push_back(argument);
  };
  (take(arguments), ...);
  run_with_scalars(op, iter, scalars, flags);
}

// Registers all three forms of a structured operator.
template <class Meta>
void pointwise(torch::Library& library, const char* name, const char* out_name,
               const Pointwise& op) {
  structured<Meta>(library, name, out_name,
                   [op](const at::TensorIteratorBase& iter, const auto&... arguments) {
                     run_with_arguments(op, iter, arguments...);
                   });
}

// Serves a DispatchStub, which one of ATen's front ends calls with its iterator.
template <auto& stub>
void pointwise(const Pointwise& op) {
  static const Pointwise kept = op;
  stub.set_privateuse1_dispatch_ptr(
      [](auto& iter, const auto&... arguments) { run_with_arguments(kept, iter, arguments...); });
}

}  // namespace torch_ext::ops
