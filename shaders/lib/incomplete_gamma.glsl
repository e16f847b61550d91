// The regularised incomplete gamma functions P and Q. Include it after lib/erf.glsl and
// lib/gamma.glsl. Each region computes the smaller of the two, in a bounded number of steps.

const real EPSILON = real(BY_PRECISION(6e-8lf, 1.1e-16lf));
const int MAX_STEPS = 128;

// r - 1 - log(r) at r = x / a, without cancellation near 1.
real deviance(real a, real x) {
  real ratio = divide(x, a);
  if (is_tiny(ratio)) return INFINITY;
  Pair log_ratio = logarithm_as_pair(ratio);
  real rounding = residual(x, a, ratio) / x;
  precise real rounded = ((ratio - 1) - log_ratio.x) - log_ratio.y;
  return rounded + (is_finite(rounding) ? rounding * (ratio - 1 + rounding / 2) : 0);
}

// x^a exp(-x) / gamma(a + 1), for a below STIRLING_FROM.
real poisson_term(real a, real x) {
  Pair exponent = pair_product(Pair(a, 0), logarithm_as_pair(x));
  exponent = pair_sum(exponent, exact_sum(-x, -log_factorial_of_fraction(a - floor(a))));
  return divide(exponential_of_pair(exponent), a < 1 ? 1 : a * falling_product(a).x);
}

// P over the Poisson term: 1 + x / (a + 1) + x^2 / ((a + 1)(a + 2)) + ...
real lower_series(real a, real x) {
  real term = 1, sum = 0;
  for (int k = 1; k < MAX_STEPS && term > EPSILON / 4; ++k) {
    term *= divide(x, a + k);
    sum += term;
  }
  return 1 + sum;
}

// Q over a times the Poisson term: Legendre's continued fraction, as a series of its convergents'
// differences. For x >= a.
real upper_fraction(real a, real x) {
  real denominator = x - a + 1, d = divide(1, denominator), first = d, term = d, sum = 0;
  for (int k = 1; k < MAX_STEPS && absolute(term) > first * (EPSILON / 8); ++k) {
    real numerator = k * ((a - k) * d);
    denominator += 2;
    d = divide(1, denominator + numerator);
    term *= -numerator * d;
    sum += term;
  }
  return first + sum;
}

// For a < 1 and a small x, Q is tiny although x < a + 1. This expands exp(-t) under the integral.
real2 of_small_arguments(real a, real x) {
  real term = 1, sum = 0;
  for (int k = 1; k < MAX_STEPS && absolute(term) > EPSILON / 8; ++k) {
    term *= divide(-x, k);
    sum += divide(term, a + k);
  }
  real exponent = a * logarithm(x) - log_factorial_of_fraction(a), leading = exponential(exponent);
  return real2(leading * (1 + a * sum), -expm1(exponent) - leading * a * sum);
}

// What Q has beyond erfc(eta sqrt(a / 2)) / 2, over the Poisson term: Temme's uniform expansion,
// with its coefficients from their backward recurrence. For |eta| < 1 and a large a.
real temme_correction(real a, real eta) {
  real inverse = 1 / a, sum = 0;
  real2 higher = real2(0);
  [[unroll]] for (int n = TEMME_SERIES.length() - 2; n >= 0; --n) {
    higher = real2(TEMME_SERIES[n + 1] + (n + 2) * inverse * higher.y, higher.x);
    sum = sum * eta + higher.x;
  }
  return sum;
}

real2 from_lower(real p) { return real2(p, 1 - p); }
real2 from_upper(real q) { return real2(1 - q, q); }

real2 incomplete_gammas(real a, real x) {
  if (is_less(a, 0) || is_less(x, 0)) return real2(NAN);
  if (is_zero(a)) return is_less(0, x) ? from_upper(0) : real2(NAN);
  if (is_zero(x)) return from_lower(0);
  if (is_infinite(a)) return is_infinite(x) ? real2(NAN) : from_lower(0);
  if (is_infinite(x)) return from_upper(0);
  if (!ordered(a, x)) return real2(NAN);
  if (a < 1 && x < real(1.25)) return of_small_arguments(a, x);

  real term;
  if (a < STIRLING_FROM) {
    term = poisson_term(a, x);
  } else {
    real distance = deviance(a, x), exponent = a * distance;
    real peak = divide(INVERSE_SQRT_TWO_PI, normal_root(a));
    term = peak * exponential(-exponent - stirling_remainder(a));
    if (distance < real(0.5)) {
      real normal_tail = times_erfcx(exponential(-exponent) / 2, 0, square_root(exponent));
      real correction = term * temme_correction(a, copy_sign(square_root(2 * distance), x - a));
      return x < a ? from_lower(normal_tail - correction) : from_upper(normal_tail + correction);
    }
  }
  if (x < max(a, real(1.25))) return from_lower(term * lower_series(a, x));
  return from_upper(term == 0 ? 0 : term * (a * upper_fraction(a, x)));
}
