// Division, remainders and square roots with IEEE's results.

real divide(real a, real b) {
#if REFINE_DIVISION
  // GPUs multiply by a reciprocal, which is off by up to 2.5 ULP and vanishes for a huge divisor.
  real shrink = absolute(b) > power_of_two(BIAS - 2) ? real(0.25) : real(1);
  precise real x = a * shrink, y = b * shrink;
  precise real quotient = x / y;
  precise real refined = quotient + residual(x, y, quotient) / y;
  // Near the subnormals the residual loses its low terms.
  bool refinable = both(is_finite(refined), absolute(x) > power_of_two(2 * MANTISSA + 4 - BIAS));
  return both(refinable, !is_zero(quotient)) ? refined : quotient;
#else
  precise real quotient = a / b;
  return quotient;
#endif
}

real square_root(real x) {
  // Scaling by an even power lifts a subnormal into the normal range.
  real lifted = real(SignedBits(magnitude_of(x))) * BY_PRECISION(2, 1);
  real root = sqrt(is_tiny(x) ? lifted : x);
  root *= is_tiny(x) ? power_of_two(-(BIAS + MANTISSA) / 2) : real(1);
  if (!is_finite(x)) root = x;
  return is_zero(x) ? x : sign_bit(x) ? NAN : root;
}

// C's fmod: exact, with the sign of a.
real truncated_remainder(real a, real b) {
  if (!is_finite(a) || is_nan(b) || is_zero(b)) return NAN;
  if (magnitude_of(a) < magnitude_of(b)) return a;
  int a_exponent, b_exponent;
  uint64_t rest = uint64_t(significand_of(a, a_exponent));
  uint64_t divisor = uint64_t(significand_of(b, b_exponent));
  int distance = a_exponent - b_exponent;
  do {
    int shift = min(distance, 63 - MANTISSA);
    rest = (rest << shift) % divisor;
    distance -= shift;
  } while (distance > 0);
  return copy_sign(scale(real(Bits(rest)), b_exponent - MANTISSA), a);
}
