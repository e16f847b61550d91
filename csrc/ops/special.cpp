// The special functions: erf, gamma, Bessel and their kin, and orthogonal polynomials.
#include <ATen/ATen.h>
#include <ATen/native/UnaryOps.h>

#include <cmath>

#include "csrc/kernels/launch.h"
#include "csrc/ops/pointwise.h"

namespace torch_ext::ops {
namespace {

using namespace at::meta;

constexpr Dtypes kFullFloats = kFloats & ~kHalves;

// One element for each invocation. A packet would repeat a long function's code, and its loops
// would add up to more than an invocation may run.
void run_unpacked(const Pointwise& op, const at::TensorIteratorBase& iter,
                  std::initializer_list<kernels::Operand> constants = {}) {
  check_dtype(op.function.name, iter.common_dtype(), op.accepted);
  if (iter.numel() == 0) return;
  kernels::Loop loop = pointwise_loop(iter);
  loop.operands.append(constants);
  std::vector<c10::DataPtr> copies;
  kernels::snapshot_overlaps(loop, /*in_place_is_safe=*/true, copies);
  kernels::launch({"elementwise", op.function, iter.common_dtype()}, loop);
}

template <class Meta>
void unpacked(torch::Library& library, const std::string& name, const Pointwise& op) {
  structured<Meta>(library, name.c_str(), (name + ".out").c_str(),
                   [op](const at::TensorIteratorBase& iter, const auto&... /*arguments*/) {
                     run_unpacked(op, iter);
                   });
}

// In the precision that the iterator's function computes in.
kernels::Operand real_constant(double value, const at::TensorIteratorBase& iter) {
  return iter.common_dtype() == at::kDouble ? kernels::constant(value)
                                            : kernels::constant(static_cast<float>(value));
}

constexpr Pointwise kDigamma{{"gamma", "digamma"}, kFloats};

void polygamma(const at::TensorIteratorBase& iter, int64_t order, const at::Tensor& /*self*/) {
  if (order == 0) return run_unpacked(kDigamma, iter);
  if (order == 1) return run_unpacked({{"gamma", "trigamma"}, kFloats}, iter);
  const double s = static_cast<double>(order) + 1;
  const double signed_factorial = order % 2 == 1 ? std::tgamma(s) : -std::tgamma(s);
  run_unpacked({{"gamma", "polygamma"}, kFloats}, iter,
               {real_constant(s, iter), real_constant(signed_factorial, iter)});
}

void kaiser_window(at::TensorIteratorBase& iter, int64_t length, double beta) {
  run_unpacked(
      {{"bessel", "kaiser_window"}, kFloats}, iter,
      {real_constant(static_cast<double>(length - 1) / 2, iter), real_constant(beta, iter)});
}

void add_error_functions(torch::Library& m) {
  pointwise<structured_erf>(m, "erf", "erf.out", {{"erf", "erf"}, kFloats});
  pointwise<structured_erfc>(m, "erfc", "erfc.out", {{"erf", "erfc"}, kFloats});
  pointwise<structured_erfinv>(m, "erfinv", "erfinv.out", {{"erf", "erfinv"}, kFloats});
  pointwise<structured_special_entr>(m, "special_entr", "special_entr.out",
                                     {{"erf", "entr"}, kFloats});
  unpacked<structured_special_erfcx>(m, "special_erfcx", {{"erf", "erfcx"}, kFullFloats});
  unpacked<structured_special_ndtri>(m, "special_ndtri", {{"erf", "ndtri"}, kFullFloats});
  unpacked<structured_special_log_ndtr>(m, "special_log_ndtr", {{"erf", "log_ndtr"}, kFullFloats});
}

void add_gamma_functions(torch::Library& m) {
  unpacked<structured_lgamma>(m, "lgamma", {{"gamma", "lgamma"}, kFloats});
  add_kernel(m, "mvlgamma.out", TORCH_EXT_NATIVE(mvlgamma_out, mvlgamma_out));
  unpacked<structured_digamma>(m, "digamma", kDigamma);
  structured<structured_polygamma>(m, "polygamma", "polygamma.out", polygamma);
  unpacked<structured_special_zeta>(m, "special_zeta", {{"gamma", "zeta"}, kFullFloats});
  unpacked<structured_igamma>(m, "igamma", {{"gamma", "igamma"}, kFloats});
  unpacked<structured_igammac>(m, "igammac", {{"gamma", "igammac"}, kFloats});
}

// The operator special_<name> is a function of a shader file, in float32 and float64.
#define SPECIAL(name, ...) \
  unpacked<structured_special_##name>(m, "special_" #name, {{__VA_ARGS__}, kFullFloats})

void add_bessel_functions(torch::Library& m) {
  unpacked<structured_i0>(m, "i0", {{"bessel", "i0"}, kFloats});
  unpacked<structured_special_i0e>(m, "special_i0e", {{"bessel", "i0e"}, kFloats});
  unpacked<structured_special_i1>(m, "special_i1", {{"bessel", "i1"}, kFloats});
  unpacked<structured_special_i1e>(m, "special_i1e", {{"bessel", "i1e"}, kFloats});
  SPECIAL(bessel_j0, "bessel", "j0");
  SPECIAL(bessel_j1, "bessel", "j1");
  SPECIAL(bessel_y0, "bessel", "y0");
  SPECIAL(bessel_y1, "bessel", "y1");
  SPECIAL(modified_bessel_i0, "bessel", "i0");
  SPECIAL(modified_bessel_i1, "bessel", "i1");
  SPECIAL(modified_bessel_k0, "bessel", "k0");
  SPECIAL(modified_bessel_k1, "bessel", "k1");
  SPECIAL(scaled_modified_bessel_k0, "bessel", "k0e");
  SPECIAL(scaled_modified_bessel_k1, "bessel", "k1e");
  SPECIAL(spherical_bessel_j0, "bessel", "spherical_j0");
  SPECIAL(airy_ai, "bessel", "airy_ai");
}

void add_polynomials(torch::Library& m) {
  SPECIAL(chebyshev_polynomial_t, "polynomials", "chebyshev_t");
  SPECIAL(chebyshev_polynomial_u, "polynomials", "chebyshev_u");
  SPECIAL(chebyshev_polynomial_v, "polynomials", "chebyshev_v");
  SPECIAL(chebyshev_polynomial_w, "polynomials", "chebyshev_w");
  SPECIAL(shifted_chebyshev_polynomial_t, "polynomials", "shifted_chebyshev_t");
  SPECIAL(shifted_chebyshev_polynomial_u, "polynomials", "shifted_chebyshev_u");
  SPECIAL(shifted_chebyshev_polynomial_v, "polynomials", "shifted_chebyshev_v");
  SPECIAL(shifted_chebyshev_polynomial_w, "polynomials", "shifted_chebyshev_w");
  SPECIAL(hermite_polynomial_h, "polynomials", "hermite_h");
  SPECIAL(hermite_polynomial_he, "polynomials", "hermite_he");
  SPECIAL(laguerre_polynomial_l, "polynomials", "laguerre", kernels::Function::kFaults);
  SPECIAL(legendre_polynomial_p, "polynomials", "legendre", kernels::Function::kFaults);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  add_error_functions(m);
  add_gamma_functions(m);
  add_bessel_functions(m);
  add_polynomials(m);
}

}  // namespace
}  // namespace torch_ext::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(kaiser_window_stub, &torch_ext::ops::kaiser_window)
}  // namespace at::native
