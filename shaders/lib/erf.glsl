// The error function and its relatives. Include it after lib/math.glsl.
#include "lib/fits/erf.glsl"

const real SQRT_HALF = real(0.7071067811865476lf);
// Past this, exp(-x^2 / 2) is 0.
const real GAUSSIAN_LIMIT = 40;

// factor * (1 + excess) * erfcx(x), for x >= 0 and a tiny excess. It gathers all small terms into
// one, so that few roundings reach the result.
real times_erfcx(real factor, real excess, real x) {
  const real LIFT = 1024;  // Keeps the smaller term normal wherever the result is.
  real limited = x > real(1e30) ? real(1e30) : x;
  real small = erfcx_fit(limited / (limited + 3));
  small += (real(0.5) + small) * (excess - exact_sum(limited, real(0.5)).y / (limited + real(0.5)));
  precise real quotient = divide(factor * LIFT, x + real(0.5));
  precise real result = (quotient * real(0.5) + quotient * small) * (1 / LIFT);
  return result;
}

// Of |x|, up to the limit.
Pair limited_square(real x) {
  real limited = absolute(x) > GAUSSIAN_LIMIT ? GAUSSIAN_LIMIT : x;
  return exact_product(limited, limited);
}

// Beside 1 the tail needs less care than erfc() takes.
real erf(real x) {
  real a = absolute(x) > 6 ? 6 : absolute(x);
  real central = a * erf_fit(a * a);
  real tail = exponential(-a * a) * (real(0.5) + erfcx_fit(a / (a + 3))) / (a + real(0.5));
  return copy_sign(a < 1 ? central : 1 - tail, x);
}

real erfc(real x) {
  Pair square = limited_square(x);
  real tail = times_erfcx(exponential(-square.x), -square.y, absolute(x));
  return x < 0 ? 2 - tail : tail;
}

// exp(x^2) erfc(x).
real erfcx(real x) {
  real mirrored = times_erfcx(1, 0, absolute(x));
  if (!(x < 0)) return mirrored;
  return 2 * exponential_of_pair(limited_square(x)) - mirrored;
}

// The probability that a standard normal variable is below x.
real normal_cdf(real x) {
  Pair exponent = limited_square(x) * real(-0.5);
  real tail = times_erfcx(exponential(exponent.x), exponent.y, absolute(x) * SQRT_HALF) / 2;
  return x < 0 ? tail : 1 - tail;
}

// erfinv(y), given 1 - |y| as well, which stays accurate where y rounds to 1.
real inverse_erf(real y, real complement) {
  bool central = complement > real(1.0 / 128);
  real v = -logarithm(central ? complement * (2 - complement) : complement);
  if (central) return y * erfinv_fit(v);
  real root = normal_root(v);
  return copy_sign(is_finite(v) ? root * erfcinv_fit(1 / sqrt(root)) : v, y);
}

real inverse_normal_cdf(real p) {
  real nearer = p > real(0.5) ? 1 - p : p;
  // Doubling its bits doubles a subnormal too.
  real twice = is_tiny(p) ? copy_sign(from_bits(bits_of(p) << 1), p) : 2 * nearer;
  return inverse_erf(2 * p - 1, twice) * (2 * SQRT_HALF);
}
