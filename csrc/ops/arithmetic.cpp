// add, sub, mul, div, neg, abs, sgn and the bitwise operators.
#include <ATen/NativeFunctions.h>
#include <ATen/native/BinaryOps.h>
#include <ATen/native/TensorFactories.h>
#include <ATen/native/UnaryOps.h>

#include "csrc/ops/pointwise.h"

namespace torch_ext::ops {
namespace {

using namespace at::meta;
using kernels::Function;

void add(const at::TensorIteratorBase& iter, const at::Scalar& alpha) {
  run_pointwise({{"arithmetic", "add"}, kNumbers | kBools | kComplex32}, iter,
                {kernels::constant(alpha, iter.common_dtype())});
}

void divide(const at::TensorIteratorBase& iter, const at::Tensor& /*self*/,
            const at::Tensor& /*other*/, std::optional<std::string_view> rounding) {
  if (!rounding)
    return run_pointwise({{"arithmetic", "div"}, kInexact, Pointwise::kWideScalar}, iter);
  const bool stepwise = is_among(iter.common_dtype(), kHalves) && !iter.is_scalar(2);
  const char* name = *rounding == "floor" ? (stepwise ? "div_floor_stepwise" : "div_floor")
                                          : (stepwise ? "div_trunc_stepwise" : "div_trunc");
  run_pointwise({{"arithmetic", name, Function::kIntegerFaults}, kReals, Pointwise::kWideScalar},
                iter);
}

void absolute(at::TensorIteratorBase& iter) {
  run_pointwise({{"arithmetic", "abs"}, kNumbers | kComplex32 | kFloat8s}, iter);
}

void logical_and(at::TensorIterator& iter) {
  check_dtype("logical_and", iter.common_dtype(), kNumbers | kBools);
  kernels::Loop loop = pointwise_loop(iter);
  for (kernels::Operand& operand : loop.operands) operand.see_as(at::kBool);
  kernels::elementwise({"bitwise", "bitwise_and"}, at::kBool, std::move(loop));
}

void make_complex(at::TensorIterator& iter) {
  kernels::elementwise({"move", "complex", Function::kMovesOnly}, iter.input_dtype(),
                       kernels::loop_of(iter));
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  structured<structured_add_Tensor>(
      m, "add.Tensor", "add.out",
      [](auto& iter, auto& /*self*/, auto& /*other*/, auto& alpha) { add(iter, alpha); });
  structured<structured_sub_Tensor>(
      m, "sub.Tensor", "sub.out",
      [](auto& iter, auto& /*self*/, auto& /*other*/, auto& alpha) { add(iter, -alpha); });
  pointwise<structured_mul_Tensor>(m, "mul.Tensor", "mul.out",
                                   {{"arithmetic", "mul"}, kEverything, Pointwise::kWideScalar});
  pointwise<structured_div_Tensor>(m, "div.Tensor", "div.out",
                                   {{"arithmetic", "div"}, kInexact, Pointwise::kWideScalar});
  structured<structured_div_Tensor_mode>(m, "div.Tensor_mode", "div.out_mode", divide);
  pointwise<structured_neg>(m, "neg", "neg.out", {{"arithmetic", "neg"}, kNumbers | kComplex32});
  pointwise<structured_reciprocal>(m, "reciprocal", "reciprocal.out",
                                   {{"arithmetic", "reciprocal"}, kInexact});
  pointwise<structured_sgn>(m, "sgn", "sgn.out",
                            {{"arithmetic", "sgn"}, kNumbers | kBools | kComplex32});
  m.impl("rsub.Tensor", TORCH_EXT_NATIVE(rsub, rsub_Tensor));
  add_kernel(m, "abs.out", at::native::abs_out);
  add_kernel(m, "logical_and.out", at::native::logical_and_out);
  add_kernel(m, "complex.out", at::native::complex_out);

  constexpr Dtypes kBitwise = kIntegers | kBools | kWideUnsigned;
  pointwise<structured_bitwise_and_Tensor>(m, "bitwise_and.Tensor", "bitwise_and.Tensor_out",
                                           {{"bitwise", "bitwise_and"}, kBitwise});
  pointwise<structured_bitwise_or_Tensor>(m, "bitwise_or.Tensor", "bitwise_or.Tensor_out",
                                          {{"bitwise", "bitwise_or"}, kBitwise});
  pointwise<structured_bitwise_xor_Tensor>(m, "bitwise_xor.Tensor", "bitwise_xor.Tensor_out",
                                           {{"bitwise", "bitwise_xor"}, kBitwise});
}

}  // namespace
}  // namespace torch_ext::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(abs_stub, &torch_ext::ops::absolute)
REGISTER_PRIVATEUSE1_DISPATCH(logical_and_stub, &torch_ext::ops::logical_and)
REGISTER_PRIVATEUSE1_DISPATCH(complex_stub, &torch_ext::ops::make_complex)
}  // namespace at::native
