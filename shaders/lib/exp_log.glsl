// exp, log, pow and their kin with libm's special cases, from Taylor series on a reduced range.

// The high part has enough trailing zeros that its product with any exponent is exact.
const real LN2_HIGH = real(BY_PRECISION(0.693145751953125lf, 0.69314718060195446lf));
const real LN2_LOW = real(BY_PRECISION(1.4286068203094173e-6lf, -4.2009150726810846e-11lf));
const real LN2 = real(0.6931471805599453lf);
const real LOG2_E = real(1.4426950408889634lf);
const real LOG10_E = real(0.4342944819032518lf);
// Past this, exp is 0 or infinite.
const real EXP_LIMIT = real(BY_PRECISION(110, 760));

// 1/3!, 1/4!, ...
const real EXP_SERIES[] = {
    real(1 / 6.lf),        real(1 / 24.lf),        real(1 / 120.lf),        real(1 / 720.lf),
    real(1 / 5040.lf),     real(1 / 40320.lf),     real(1 / 362880.lf),     real(1 / 3628800.lf),
    real(1 / 39916800.lf), real(1 / 479001600.lf), real(1 / 6227020800.lf), real(1 / 87178291200.lf)};

// 2/5, 2/7, ...
const real LOG_SERIES[] = {real(2 / 5.lf),  real(2 / 7.lf),  real(2 / 9.lf),  real(2 / 11.lf),
                           real(2 / 13.lf), real(2 / 15.lf), real(2 / 17.lf), real(2 / 19.lf),
                           real(2 / 21.lf), real(2 / 23.lf), real(2 / 25.lf)};

real limit_exponent(real x) { return absolute(x) > EXP_LIMIT ? copy_sign(EXP_LIMIT, x) : x; }

// expm1(high - low), within log(2) / 2 of zero. Adding the parts separately keeps the rounding of
// their difference out of the largest term.
real expm1_near_zero(real high, real low) {
  precise real r = high - low;
  HORNER(tail, EXP_SERIES, BY_PRECISION(5, 11), r);
  precise real sum = high + (r * r * (real(0.5) + r * tail) - low);
  return sum;
}

// Writes exp(x) as (1 + result) * 2^exponent.
real split_exponential(real x, out int exponent) {
  real limited = limit_exponent(x);
  real n = roundEven(limited * LOG2_E);
  precise real high = limited - n * LN2_HIGH;
  exponent = whole_to_int(n);
  return expm1_near_zero(high, n * LN2_LOW);
}

// exp(x) * 2^shift, which may be finite where exp(x) is not.
real scaled_exponential(real x, int shift) {
  int exponent;
  precise real significand = 1 + split_exponential(x, exponent);
  return scale(significand, exponent + shift);
}

real exponential(real x) { return scaled_exponential(x, 0); }

// exp(x) for x <= 0, in a softmax. GLSL's own errs by an ULP or two for each unit of x, as x's
// rounding does.
#if REAL_BITS == 32
real decay(real x) { return exp(x < -EXP_LIMIT ? -EXP_LIMIT : x); }
#else
real decay(real x) { return exponential(x); }
#endif

real binary_exponential(real x) {
  real limited = absolute(x) > 2 * EXP_LIMIT ? copy_sign(2 * EXP_LIMIT, x) : x;
  real n = roundEven(limited);
  precise real r = limited - n;
  precise real significand = 1 + expm1_near_zero(r * LN2, 0);
  return scale(significand, whole_to_int(n));
}

// For a function that starts as x does: x itself, where x^2 vanishes beside it. Unlike ?: around
// a call, this makes no branch.
real unless_negligible(real x, real result) {
  return absolute(x) < power_of_two(-MANTISSA - 2) ? x : result;
}

real expm1(real x) {
  int exponent;
  real fraction = split_exponential(x, exponent);
  // Past this power of two, one of exp(x) and 1 vanishes beside the other.
  int bounded = clamp(exponent, -MANTISSA - 4, MANTISSA + 4);
  real unit = power_of_two(bounded);
  precise real sum = unit * fraction + (unit - 1);
  return unless_negligible(x, scale(sum, max(exponent - bounded, 0)));
}

// Close enough to correctly rounded that a result which is representable comes out exactly.
real exponential_of_pair(Pair x) {
  real limited = limit_exponent(x.x);
  real n = roundEven(limited * LOG2_E);
  precise real high = limited - n * LN2_HIGH;
  Pair r = exact_sum(high, (limited == x.x ? x.y : 0) - n * LN2_LOW);
  HORNER(tail, EXP_SERIES, BY_PRECISION(6, 12), r.x);
  Pair linear = exact_ordered_sum(1, r.x);
  real rest = r.y + r.x * (r.y + r.x * (real(0.5) + r.x * tail));
  precise real sum = linear.x + (linear.y + rest);
  return scale(sum, whole_to_int(n));
}

// Splits a finite, nonzero magnitude into m * 2^exponent, with m between sqrt(1/2) and sqrt(2).
real around_one(real x, out real exponent) {
  int whole;
  real m = from_bits(significand_of(x, whole) + (Bits(BIAS - 1) << MANTISSA));
  bool halve = m > real(1.4142135623730951lf);
  exponent = real(whole + int(halve));
  return halve ? m * real(0.5) : m;
}

// Two terms whose sum is the logarithm of a finite, nonzero magnitude, plus a small `correction`.
// log(m) = 2 atanh(s) = 2s + 2s^3/3 + 2s^5/5 + ..., where s = (m - 1) / (m + 1).
real2 logarithm_terms(real x, real correction) {
  real exponent;
  precise real f = around_one(x, exponent) - 1;
  real s = f / (2 + f), z = s * s;
  HORNER(tail, LOG_SERIES, BY_PRECISION(3, 9), z);
  // 2s = f - sf, which leaves the rounding of s in a small term only.
  real small = (exponent * LN2_LOW + correction) - s * (f - z * (real(2 / 3.lf) + z * tail));
  precise real2 terms = real2(exponent * LN2_HIGH, f + small);
  return terms;
}

real finish_logarithm(real x, real2 terms) {
  precise real sum = terms.x + terms.y;
  return is_zero(x) ? -INFINITY : sign_bit(x) ? NAN : is_finite(x) ? sum : x;
}

// Adding -0 changes nothing, so drivers may drop the addition.
real logarithm(real x) { return finish_logarithm(x, logarithm_terms(x, from_bits(SIGN_BIT))); }

real log1p(real x) {
  Pair sum = exact_sum(1, x);
  return unless_negligible(x, finish_logarithm(sum.x, logarithm_terms(sum.x, sum.y / sum.x)));
}

// log(x) * factor. The longer product makes it exact at the powers of the new base.
real rebased_logarithm(real x, Pair factor) {
  real2 terms = logarithm_terms(x, from_bits(SIGN_BIT));
  return finish_logarithm(x, pair_product(exact_ordered_sum(terms.x, terms.y), factor));
}

real binary_logarithm(real x) {
  const real LOW = real(BY_PRECISION(1.9259629911266175e-8lf, 2.0355273740931033e-17lf));
  return rebased_logarithm(x, Pair(LOG2_E, LOW));
}

real decimal_logarithm(real x) {
  const real LOW = real(BY_PRECISION(-1.0103050052231683e-8lf, 1.098319650216765e-17lf));
  return rebased_logarithm(x, Pair(LOG10_E, LOW));
}

// Of a finite, nonzero magnitude.
Pair logarithm_as_pair(real x) {
  const Pair TWO_THIRDS =
      Pair(2 / 3.lf, BY_PRECISION(-1.9868214925130207e-8lf, 3.700743415417188e-17lf));
  real exponent;
  real m = around_one(x, exponent);
  precise real f = m - 1;
  Pair divisor = exact_sum(m, 1);
  real inverse = 1 / divisor.x, first = f * inverse;
  Pair s = Pair(first, (residual(f, divisor.x, first) - first * divisor.y) * inverse);
  Pair z = pair_product(s, s);
  HORNER(tail, LOG_SERIES, BY_PRECISION(5, 11), z.x);
  Pair factor = exact_ordered_sum(TWO_THIRDS.x, TWO_THIRDS.y + z.x * tail);
  Pair fraction = pair_sum(2 * s, pair_product(pair_product(z, s), factor));
  return pair_sum(exact_ordered_sum(exponent * LN2_HIGH, exponent * LN2_LOW), fraction);
}

// base^exponent, given log|base| and whether the exponent is a whole number and an odd one.
real power_from_logarithm(real base, Pair log_base, Pair exponent, bool whole, bool odd) {
  real magnitude = log_base.x == 0 ? 1 : exponential_of_pair(pair_product(log_base, exponent));
  bool undefined = both(both(sign_bit(base), !whole), both(is_finite(base), !is_zero(base)));
  real result = undefined ? NAN : both(sign_bit(base), odd) ? negate(magnitude) : magnitude;
  if (is_nan(exponent.x)) result = NAN;
  return either(is_zero(exponent.x), base == 1) ? 1 : result;
}

real power(real base, real exponent) {
  Pair log_base = is_zero(base)     ? Pair(-INFINITY, 0)
                  : is_finite(base) ? logarithm_as_pair(base)
                                    : Pair(absolute(base), 0);
  bool whole = is_equal(round_inward(exponent), exponent);
  real halved = exponent * real(0.5);
  bool odd = both(whole, round_inward(halved) != halved);
  return power_from_logarithm(base, log_base, Pair(unflushed(exponent), 0), whole, odd);
}
