// The four operations and their compounds, signs, and complex numbers from parts.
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

void divide(const at::TensorIteratorBase& iter, std::optional<std::string_view> rounding) {
  if (!rounding)
    return run_pointwise({{"arithmetic", "div"}, kInexact, Pointwise::kWideScalar}, iter);
  const bool stepwise = is_among(iter.common_dtype(), kHalves) && !iter.is_scalar(2);
  const char* name = *rounding == "floor" ? (stepwise ? "div_floor_stepwise" : "div_floor")
                                          : (stepwise ? "div_trunc_stepwise" : "div_trunc");
  run_pointwise({{"arithmetic", name, Function::kIntegerFaults}, kReals, Pointwise::kWideScalar},
                iter);
}

void conjugate(at::TensorIteratorBase& iter) {
  if (!c10::isComplexType(iter.dtype())) return kernels::copy(kernels::loop_of(iter));
  run_pointwise({{"move", "flip_signs", Function::kMovesOnly}, kEverything}, iter,
                {kernels::constant(c10::complex<double>(0, -0.0), iter.dtype())});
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
  structured<structured_div_Tensor_mode>(
      m, "div.Tensor_mode", "div.out_mode",
      [](auto& iter, auto& /*self*/, auto& /*other*/, auto rounding) { divide(iter, rounding); });
  pointwise<structured_neg>(m, "neg", "neg.out", {{"arithmetic", "neg"}, kNumbers | kComplex32});
  pointwise<structured_reciprocal>(m, "reciprocal", "reciprocal.out",
                                   {{"arithmetic", "reciprocal"}, kInexact});
  pointwise<structured_sgn>(m, "sgn", "sgn.out",
                            {{"arithmetic", "sgn"}, kNumbers | kBools | kComplex32});
  m.impl("rsub.Tensor", TORCH_EXT_NATIVE(rsub, rsub_Tensor));
  pointwise<structured_sign>(m, "sign", "sign.out", {{"arithmetic", "sgn"}, kReals | kBools});
  pointwise<structured_addcmul>(m, "addcmul", "addcmul.out",
                                {{"arithmetic", "addcmul"}, kNumbers | kComplex32});
  pointwise<structured_addcdiv>(m, "addcdiv", "addcdiv.out", {{"arithmetic", "addcdiv"}, kInexact});
  pointwise<structured_lerp_Scalar>(m, "lerp.Scalar", "lerp.Scalar_out",
                                    {{"arithmetic", "lerp"}, kInexact});
  pointwise<structured_lerp_Tensor>(m, "lerp.Tensor", "lerp.Tensor_out",
                                    {{"arithmetic", "lerp"}, kInexact});

  at::native::div_floor_stub.set_privateuse1_dispatch_ptr(
      [](auto& iter) { divide(iter, "floor"); });
  add_kernel(m, "floor_divide", TORCH_EXT_NATIVE(floor_divide, floor_divide));
  add_kernel(m, "floor_divide_.Tensor", TORCH_EXT_NATIVE(floor_divide_, floor_divide__Tensor));
  add_kernel(m, "floor_divide.out", at::native::floor_divide_out);
  pointwise<at::native::abs_stub>({{"arithmetic", "abs"}, kNumbers | kComplex32 | kFloat8s});
  add_kernel(m, "abs.out", at::native::abs_out);
  at::native::conj_physical_stub.set_privateuse1_dispatch_ptr(conjugate);
  add_kernel(m, "conj_physical.out", at::native::conj_physical_out);
  at::native::complex_stub.set_privateuse1_dispatch_ptr(make_complex);
  add_kernel(m, "complex.out", at::native::complex_out);
}

}  // namespace
}  // namespace torch_ext::ops
