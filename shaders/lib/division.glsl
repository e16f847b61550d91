// Division, remainders and square roots with IEEE's results.

// Below this, a residual loses its low terms to the subnormals.
#define REFINABLE power_of_two(2 * MANTISSA + 4 - BIAS)

real divide(real a, real b) {
#if REFINE_DIVISION
  // GPUs multiply by a reciprocal, which is off by up to 2.5 ULP and vanishes for a huge divisor.
  real shrink = absolute(b) > power_of_two(BIAS - 2) ? real(0.25) : real(1);
  precise real x = a * shrink, y = b * shrink;
  precise real quotient = x / y;
  precise real refined = quotient + residual(x, y, quotient) / y;
  real smallest = min(absolute(x), min(absolute(y), absolute(quotient)));
  return both(is_finite(refined), smallest > REFINABLE) ? refined : quotient;
#else
  precise real quotient = a / b;
  return quotient;
#endif
}

// Of a positive, normal number.
real normal_root(real x) {
#if REFINE_DIVISION
  // GPUs invert a reciprocal square root, which can miss even the root of a square.
  const int LIFT = MANTISSA + 3;
  bool small = x < REFINABLE;
  precise real lifted = x * (small ? power_of_two(2 * LIFT) : 1);
  real root = sqrt(lifted);
  precise real refined = root + residual(lifted, root, root) / (2 * root);
  return (is_finite(refined) ? refined : root) * (small ? power_of_two(-LIFT) : 1);
#else
  return sqrt(x);
#endif
}

real square_root(real x) {
  // Scaling by an even power lifts a subnormal into the normal range.
  real lifted = real(SignedBits(magnitude_of(x))) * BY_PRECISION(2, 1);
  real root = normal_root(is_tiny(x) ? lifted : x);
  root *= is_tiny(x) ? power_of_two(-(BIAS + MANTISSA) / 2) : real(1);
  if (!is_finite(x)) root = x;
  return is_zero(x) ? x : sign_bit(x) ? NAN : root;
}

real hypotenuse(real x, real y) {
  if (is_infinite(x) || is_infinite(y)) return INFINITY;
  // Scaling by a power of two keeps the squares in range.
  Bits larger = max(magnitude_of(x), magnitude_of(y));
  int exponent = clamp(int(larger >> MANTISSA) - BIAS, 2 - BIAS, BIAS - 2);
  precise real2 scaled = real2(x, y) * power_of_two(-exponent);
  return square_root(scaled.x * scaled.x + scaled.y * scaled.y) * power_of_two(exponent);
}

// a * b % m, for numbers about as long as a significand.
uint64_t product_modulo(uint64_t a, uint64_t b, uint64_t m) {
#if REAL_BITS == 64
  // The products wrap, but with a quotient that is off by a few, their difference is small.
  uint64_t quotient = uint64_t(double(a) * double(b) / double(m));
  return (a * b - (quotient - 64) * m) % m;
#else
  return a * b % m;
#endif
}

// For any operands. Squaring reaches the power of two between them in a dozen steps.
real long_remainder(real a, real b) {
  if (!is_finite(a) || is_nan(b) || is_zero(b)) return NAN;
  if (magnitude_of(a) < magnitude_of(b)) return a;
  int a_exponent, b_exponent;
  uint64_t rest = uint64_t(significand_of(a, a_exponent));
  uint64_t divisor = uint64_t(significand_of(b, b_exponent));
  int distance = a_exponent - b_exponent;
  uint64_t power = 1;
  for (int bit = findMSB(distance); bit >= 0; --bit) {
    power = product_modulo(power << ((distance >> bit) & 1), power, divisor);
  }
  rest = product_modulo(rest, power, divisor);
  return copy_sign(scale(real(Bits(rest)), b_exponent - MANTISSA), a);
}

// C's fmod: exact, with the sign of a.
real truncated_remainder(real a, real b) {
  real x = absolute(a), y = absolute(b), quotient = round_even(x / y);
  // A short quotient leaves a residual that is exact and smaller than the divisor.
  real rest = residual(x, y, quotient);
  real result = copy_sign(rest < 0 ? rest + y : rest, a);
  bool moderate = both(y > REFINABLE, x + y < power_of_two(BIAS - 2));
  bool quick = both(moderate, quotient < power_of_two(20));
  [[dont_flatten]] if (!quick) result = long_remainder(a, b);
  return is_less(x, y) ? a : result;
}
