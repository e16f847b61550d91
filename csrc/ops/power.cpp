// Roots, exponentials, logarithms and powers.
#include <ATen/ATen.h>
#include <ATen/ScalarOps.h>

#include "csrc/ops/pointwise.h"

namespace torch_ext::ops {
namespace {

using namespace at::meta;

constexpr Pointwise kPow{{"power", "pow"}, kNumbers};

// The CPU takes these short cuts, and they differ from pow at -0 and -inf.
std::optional<kernels::Function> short_cut(const at::Scalar& exponent, at::ScalarType dtype) {
  if (!is_among(dtype, kInexact) || dtype == at::kHalf) return std::nullopt;
  if (exponent.equal(2.0)) return {{"power", "square"}};
  if (exponent.equal(3.0)) return {{"power", "cube"}};
  if (exponent.equal(0.5)) return {{"power", "sqrt"}};
  if (exponent.equal(-0.5)) return {{"power", "rsqrt"}};
  if (exponent.equal(-1.0)) return {{"arithmetic", "reciprocal"}};
  if (exponent.equal(-2.0)) return {{"power", "inverse_square"}};
  return std::nullopt;
}

void pow_by_scalar(const at::TensorIteratorBase& iter, const at::Tensor& base,
                   const at::Scalar& exponent) {
  const at::ScalarType dtype = iter.common_dtype();
  if (exponent.equal(0.0) || exponent.equal(false)) {
    iter.output().fill_(1);
  } else if (exponent.equal(1.0) || exponent.equal(true)) {
    iter.output().copy_(base);
  } else if (const auto function = short_cut(exponent, dtype)) {
    run_pointwise({*function, kInexact}, iter);
  } else if (dtype == at::kFloat) {
    run_pointwise(kPow, iter, {kernels::constant(static_cast<float>(exponent.toDouble()))});
  } else {
    run_pointwise(kPow, iter, {kernels::constant(exponent, dtype)});
  }
}

void pow_of_scalar(Structured<structured_pow_Scalar>& op, const at::Scalar& base,
                   const at::Tensor& exponent) {
  if (base.equal(1.0)) {
    op.output.fill_(1);
  } else {
    at::pow_out(op.output, at::native::wrapped_scalar_tensor(base), exponent);
  }
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  pointwise<structured_sqrt>(m, "sqrt", "sqrt.out", {{"power", "sqrt"}, kInexact});
  pointwise<structured_rsqrt>(m, "rsqrt", "rsqrt.out", {{"power", "rsqrt"}, kInexact});
  pointwise<structured_exp>(m, "exp", "exp.out", {{"power", "exp"}, kInexact});
  pointwise<structured_log>(m, "log", "log.out", {{"power", "log"}, kInexact});
  pointwise<structured_pow_Tensor_Tensor>(m, "pow.Tensor_Tensor", "pow.Tensor_Tensor_out", kPow);
  structured<structured_pow_Tensor_Scalar>(m, "pow.Tensor_Scalar", "pow.Tensor_Scalar_out",
                                           pow_by_scalar);
  structured<structured_pow_Scalar>(m, "pow.Scalar", "pow.Scalar_out", pow_of_scalar);
}

}  // namespace
}  // namespace torch_ext::ops
