// Operators on the sign, exponent and class of a float.
#include <ATen/Dispatch.h>
#include <ATen/native/BinaryOps.h>
#include <ATen/native/UnaryOps.h>

#include "csrc/ops/pointwise.h"

namespace torch_ext::ops {
namespace {

using namespace at::meta;

constexpr Pointwise predicate(const char* name, Dtypes accepted) {
  return {{"float_parts", name}, accepted, Pointwise::kGivesBool};
}

void nan_to_num(at::TensorIteratorBase& iter, std::optional<double> nan, std::optional<double> high,
                std::optional<double> low) {
  const at::ScalarType part = c10::toRealValueType(iter.dtype());
  const double largest = AT_DISPATCH_FLOATING_TYPES_AND2(
      at::kHalf, at::kBFloat16, part, "nan_to_num",
      [] { return static_cast<double>(std::numeric_limits<scalar_t>::max()); });
  const auto cast = [part](double value) {
    return kernels::constant_at(&value, at::kDouble, part);
  };
  run_pointwise(
      {{"float_parts", "nan_to_num"}, kInexact}, iter,
      {cast(nan.value_or(0)), cast(high.value_or(largest)), cast(low.value_or(-largest))});
}

void split_exponent(at::TensorIteratorBase& iter) {
  check_dtype("frexp", iter.dtype(), kFloats);
  kernels::elementwise({"float_parts", "frexp"}, iter.dtype(), kernels::loop_of(iter));
}

void add_to_exponent(at::TensorIteratorBase& iter) {
  check_dtype("ldexp", iter.input_dtype(), kFloats);
  kernels::Loop loop = kernels::loop_of(iter);
  loop.operands[2].see_as(at::kLong);
  kernels::elementwise({"float_parts", "ldexp"}, iter.input_dtype(), std::move(loop));
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  pointwise<structured_signbit>(m, "signbit", "signbit.out", predicate("signbit", kReals | kBools));
  pointwise<structured_isposinf>(m, "isposinf", "isposinf.out",
                                 predicate("isposinf", kReals | kBools | kWideUnsigned));
  pointwise<structured_isneginf>(m, "isneginf", "isneginf.out",
                                 predicate("isneginf", kReals | kBools | kWideUnsigned));
  pointwise<structured_copysign_Tensor>(m, "copysign.Tensor", "copysign.out",
                                        {{"float_parts", "copysign"}, kFloats});
  pointwise<structured_nextafter>(m, "nextafter", "nextafter.out",
                                  {{"float_parts", "nextafter"}, kFloats});

  at::native::nan_to_num_stub.set_privateuse1_dispatch_ptr(nan_to_num);
  at::native::frexp_stub.set_privateuse1_dispatch_ptr(split_exponent);
  at::native::ldexp_stub.set_privateuse1_dispatch_ptr(add_to_exponent);
  add_kernel(m, "nan_to_num.out", at::native::nan_to_num_out);
  add_kernel(m, "frexp.Tensor_out", at::native::frexp_out);
  // ATen's composites would reach the stub too, but could not fall back.
  add_kernel(m, "ldexp.Tensor", at::native::ldexp);
  add_kernel(m, "ldexp_", at::native::ldexp_);
  add_kernel(m, "ldexp.out", at::native::ldexp_out);
}

}  // namespace
}  // namespace torch_ext::ops
