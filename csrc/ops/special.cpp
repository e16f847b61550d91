// The special functions: erf, gamma, Bessel and their kin, and orthogonal polynomials.
#include <ATen/ATen.h>
#include <ATen/native/UnaryOps.h>

#include <cmath>

#include "csrc/ops/pointwise.h"

namespace torch_ext::ops {
namespace {

using namespace at::meta;
using kernels::number;

// A packet would repeat a long function's code, and its loops would add up.
constexpr Pointwise unpacked(const char* file, const char* name, Dtypes accepted = kFullFloats,
                             uint64_t traits = 0) {
  return {{file, name, traits | kernels::Function::kUnpacked}, accepted};
}

constexpr Pointwise kDigamma = unpacked("gamma", "digamma", kFloats);

void polygamma(const at::TensorIteratorBase& iter, int64_t order, const at::Tensor& /*self*/) {
  if (order == 0) return run_pointwise(kDigamma, iter);
  if (order == 1) return run_pointwise(unpacked("gamma", "trigamma", kFloats), iter);
  const double s = static_cast<double>(order) + 1;
  const double signed_factorial = order % 2 == 1 ? std::tgamma(s) : -std::tgamma(s);
  run_pointwise(unpacked("gamma", "polygamma", kFloats), iter,
                {number(s, iter.common_dtype()), number(signed_factorial, iter.common_dtype())});
}

void kaiser_window(at::TensorIteratorBase& iter, int64_t length, double beta) {
  run_pointwise(unpacked("bessel", "kaiser_window", kFloats), iter,
                {number(static_cast<double>(length - 1) / 2, iter.common_dtype()),
                 number(beta, iter.common_dtype())});
}

// Registers the structured operator `name`, whose out= form is name.out.
#define ADD(name, ...) pointwise<structured_##name>(m, #name, #name ".out", __VA_ARGS__)

void add_error_functions(torch::Library& m) {
  ADD(erf, {{"erf", "erf"}, kFloats});
  ADD(erfc, {{"erf", "erfc"}, kFloats});
  ADD(erfinv, {{"erf", "erfinv"}, kFloats});
  ADD(special_entr, {{"erf", "entr"}, kFloats});
  ADD(special_erfcx, {{"erf", "erfcx"}, kFullFloats});
  ADD(special_ndtri, unpacked("erf", "ndtri"));
  ADD(special_log_ndtr, {{"erf", "log_ndtr"}, kFullFloats});
}

void add_gamma_functions(torch::Library& m) {
  ADD(lgamma, {{"gamma", "lgamma"}, kFloats});
  add_kernel(m, "mvlgamma.out", TORCH_EXT_NATIVE(mvlgamma_out, mvlgamma_out));
  ADD(digamma, kDigamma);
  structured<structured_polygamma>(m, "polygamma", "polygamma.out", polygamma);
  ADD(special_zeta, unpacked("gamma", "zeta"));
  ADD(igamma, unpacked("gamma", "igamma", kFloats));
  ADD(igammac, unpacked("gamma", "igammac", kFloats));
}

void add_bessel_functions(torch::Library& m) {
  ADD(i0, {{"bessel", "i0"}, kFloats});
  ADD(special_i0e, {{"bessel", "i0e"}, kFloats});
  ADD(special_i1, {{"bessel", "i1"}, kFloats});
  ADD(special_i1e, {{"bessel", "i1e"}, kFloats});
  ADD(special_bessel_j0, unpacked("bessel", "j0"));
  ADD(special_bessel_j1, unpacked("bessel", "j1"));
  ADD(special_bessel_y0, unpacked("bessel", "y0"));
  ADD(special_bessel_y1, unpacked("bessel", "y1"));
  ADD(special_modified_bessel_i0, {{"bessel", "i0"}, kFullFloats});
  ADD(special_modified_bessel_i1, {{"bessel", "i1"}, kFullFloats});
  ADD(special_modified_bessel_k0, unpacked("bessel", "k0"));
  ADD(special_modified_bessel_k1, unpacked("bessel", "k1"));
  ADD(special_scaled_modified_bessel_k0, unpacked("bessel", "k0e"));
  ADD(special_scaled_modified_bessel_k1, unpacked("bessel", "k1e"));
  ADD(special_spherical_bessel_j0, unpacked("bessel", "spherical_j0"));
  ADD(special_airy_ai, unpacked("bessel", "airy_ai"));
}

void add_polynomials(torch::Library& m) {
  constexpr uint64_t kFaults = kernels::Function::kFaults;
  ADD(special_chebyshev_polynomial_t, unpacked("polynomials", "chebyshev_t"));
  ADD(special_chebyshev_polynomial_u, unpacked("polynomials", "chebyshev_u"));
  ADD(special_chebyshev_polynomial_v, unpacked("polynomials", "chebyshev_v"));
  ADD(special_chebyshev_polynomial_w, unpacked("polynomials", "chebyshev_w"));
  ADD(special_shifted_chebyshev_polynomial_t, unpacked("polynomials", "shifted_chebyshev_t"));
  ADD(special_shifted_chebyshev_polynomial_u, unpacked("polynomials", "shifted_chebyshev_u"));
  ADD(special_shifted_chebyshev_polynomial_v, unpacked("polynomials", "shifted_chebyshev_v"));
  ADD(special_shifted_chebyshev_polynomial_w, unpacked("polynomials", "shifted_chebyshev_w"));
  ADD(special_hermite_polynomial_h, unpacked("polynomials", "hermite_h"));
  ADD(special_hermite_polynomial_he, unpacked("polynomials", "hermite_he"));
  ADD(special_laguerre_polynomial_l, unpacked("polynomials", "laguerre", kFullFloats, kFaults));
  ADD(special_legendre_polynomial_p, unpacked("polynomials", "legendre", kFullFloats, kFaults));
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
