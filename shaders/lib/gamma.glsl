// lgamma and digamma. Include it after lib/math.glsl. Small arguments move into [1, 2) by the
// recurrence, large ones take Stirling's series, and negative ones are reflected.
#include "lib/fits/gamma.glsl"

const int STIRLING_FROM = 8;

// |sin(pi x)|
real absolute_sin_pi(real x) {
  precise real r = absolute(x - round_even(x));
  return r * sin_pi_fit(r * r);
}

// lgamma(1 + f), for f in [0, 1].
real log_factorial_of_fraction(real f) { return f * (f - 1) * lgamma_fit(f); }

// (x - 1)(x - 2)... down to the factor in [1, 2), with its derivative. For x below STIRLING_FROM.
real2 falling_product(real x) {
  real2 product = real2(1, 0);
  [[unroll]] for (int k = 1; k < STIRLING_FROM - 1; ++k) {
    real factor = x - k;
    product = factor >= 1 ? product * factor + real2(0, product.x) : product;
  }
  return product;
}

// lgamma(x) - ((x - 1/2) log(x) - x + log(2 pi) / 2), from STIRLING_FROM up.
real stirling_remainder(real x) {
  real inverse = 1 / x;
  return inverse * stirling_fit(inverse * inverse);
}

// log|gamma(x)|
real log_gamma(real x) {
  real a = absolute(x), result;
  real log_term = logarithm(both(a >= 1, a < STIRLING_FROM) ? falling_product(a).x : a);
  if (a < STIRLING_FROM) {
    result = log_factorial_of_fraction(a - floor(a)) + (a < 1 ? -log_term : log_term);
  } else {
    const real CONSTANT = real(0.41893853320467274lf);  // (log(2 pi) - 1) / 2
    result = (a - real(0.5)) * (log_term - 1) + (CONSTANT + stirling_remainder(a));
  }
  if (x < -power_of_two(-MANTISSA)) {
    real wave = absolute_sin_pi(x);
    result = wave == 0 ? INFINITY : -logarithm(a * wave * (1 / PI)) - result;
  }
  return is_finite(x) ? result : a;
}

real digamma(real x) {
  const Pair ROOT = Pair(0.46163214496836236lf,  // Less 1.
                         BY_PRECISION(1.2438149938918909e-8lf, -1.5522348162858677e-17lf));
  real a = x < 0 ? 1 - x : x, result;
  if (a < STIRLING_FROM) {
    precise real f = a - floor(a), from_root = (f - ROOT.x) - ROOT.y;
    real2 steps = a < 1 ? real2(a, -1) : falling_product(a);
    result = from_root * digamma_fit(f) + divide(steps.y, steps.x);
  } else {
    real inverse = 1 / a;
    result = logarithm(a) - inverse * (real(0.5) + inverse * digamma_tail_fit(inverse * inverse));
  }
  if (x < 0) {
    precise real r = x - round_even(x), complement = real(0.5) - absolute(r);
    real cotangent = divide(absolute_sin_pi(complement), copy_sign(absolute_sin_pi(r), r));
    result = r == 0 ? NAN : result - PI * cotangent;
  }
  return is_zero(x) ? copy_sign(INFINITY, negate(x)) : result;
}
