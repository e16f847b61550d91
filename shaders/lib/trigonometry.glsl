// The circular functions and their inverses over the whole range, from Taylor series after an
// exact reduction.

const real PI = real(3.141592653589793lf);
const real PI_LOW = real(BY_PRECISION(-8.742278000372485e-8lf, 1.2246467991473532e-16lf));

// pi/2 in parts so short that their products with an angle's count of quadrants are exact, as long
// as the angle is moderate.
const real MODERATE_ANGLE = real(BY_PRECISION(6400, 1e8lf));
const real QUADRANT[] = {real(BY_PRECISION(1.57080078125lf, 1.570796325802803lf)),
                         real(BY_PRECISION(-4.470348358154297e-6lf, 9.92093629470503e-10lf)),
                         real(BY_PRECISION(1.5890691429376602e-8lf, -4.97899623147991e-17lf)),
                         real(BY_PRECISION(2.563344151594519e-12lf, -1.9034889620193266e-25lf))};

// The bits of 2/pi, after three words of zeros for small arguments.
const uint TWO_OVER_PI[] = {
    0x00000000u, 0x00000000u, 0x00000000u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u,
    0xdb629599u, 0x3c439041u, 0xfe5163abu, 0xdebbc561u, 0xb7246e3au, 0x424dd2e0u,
#if REAL_BITS == 64
    0x06492eeau, 0x09d1921cu, 0xfe1deb1cu, 0xb129a73eu, 0xe88235f5u, 0x2ebb4484u, 0xe99c7026u,
    0xb45f7e41u, 0x3991d639u, 0x835339f4u, 0x9c845f8bu, 0xbdf9283bu, 0x1ff897ffu, 0xde05980fu,
    0xef2f118bu, 0x5a0a6d1fu, 0x6d367ecfu, 0x27cb09b7u, 0x4f463f66u, 0x9e5fea2du, 0x7527bac7u,
    0xebe5f17bu, 0x3d0739f7u, 0x8a5292eau, 0x6bfb5fb1u, 0x1f8d5d08u, 0x56033046u, 0xfc7b6babu,
#endif
};

// -1/3!, 1/5!, ... and 1/4!, -1/6!, ...
const real SIN_SERIES[] = {real(-1 / 6.lf),             real(1 / 120.lf),
                           real(-1 / 5040.lf),          real(1 / 362880.lf),
                           real(-1 / 39916800.lf),      real(1 / 6227020800.lf),
                           real(-1 / 1307674368000.lf), real(1 / 355687428096000.lf)};
const real COS_SERIES[] = {real(1 / 24.lf),            real(-1 / 720.lf),
                           real(1 / 40320.lf),         real(-1 / 3628800.lf),
                           real(1 / 479001600.lf),     real(-1 / 87178291200.lf),
                           real(1 / 20922789888000.lf)};

uint word_of_two_over_pi(int first, int i) {
#if REAL_BITS == 32
  // So few choices are quicker than a load.
  uint word = TWO_OVER_PI[2 + i];
  [[unroll]] for (int k = 3; k <= 6; ++k) word = first >= k ? TWO_OVER_PI[k + i] : word;
  return word;
#else
  return TWO_OVER_PI[first + i];
#endif
}

// Writes a finite |x| > pi/4 as quadrant * pi/2 + r. Only the bits of 2/pi that reach the last two
// bits of the whole part, and the fraction, take part in the product.
real reduce_large_angle(real x, out uint quadrant) {
  const int WORDS = BY_PRECISION(4, 6);
  int exponent;
  uvec2 factor = unpackUint2x32(uint64_t(significand_of(x, exponent)));
  int start = exponent - MANTISSA - 2 + 96;
  uint product[WORDS];  // Most significant first.
  uint64_t carry = 0;
  uint previous = 0;
  [[unroll]] for (int i = WORDS - 1; i >= 0; --i) {
    uint word = word_of_two_over_pi(start / 32, i) << (start & 31) |
                word_of_two_over_pi(start / 32, i + 1) >> 1 >> (31 - (start & 31));
    uint64_t low = uint64_t(word) * factor.x + (carry & 0xfffffffful);
    uint64_t high = uint64_t(previous) * factor.y + (low & 0xfffffffful);
    product[i] = uint(high);
    carry = (carry >> 32) + (low >> 32) + (high >> 32);
    previous = word;
  }
  quadrant = (product[0] + 0x20000000u) >> 30;
  // Pieces that convert exactly. Each is smaller than the sum so far, unless that is zero.
  const int PIECE = BY_PRECISION(16, 32);
  Pair fraction = Pair(real(int(product[0] << 2) >> (34 - PIECE)), 0);
  [[unroll]] for (int bit = PIECE; bit < BY_PRECISION(96, 160); bit += PIECE) {
    uint piece = product[bit / 32] << bit % 32 >> (32 - PIECE);
    real value = BY_PRECISION(real(int(piece)), real(piece)) * power_of_two(-bit);
    Pair sum = exact_ordered_sum(fraction.x, value);
    fraction = Pair(sum.x, fraction.y + sum.y);
  }
  Pair r = pair_product(fraction, Pair(PI, PI_LOW));
  precise real sum = r.x + r.y;
  return sum * power_of_two(1 - PIECE);
}

// The same for any |x|. An infinity gives NaN.
real reduce_angle(real x, out uint quadrant) {
  real a = absolute(x);
  real n = round_even(a * (2 / PI));
  quadrant = uint(whole_to_int(n));
  precise real high = (a - n * QUADRANT[0]) - n * QUADRANT[1];
  Pair rest = exact_ordered_sum(high, -n * QUADRANT[2]);
  precise real r = rest.x + (rest.y - n * QUADRANT[3]);
  [[dont_flatten]] if (both(a > MODERATE_ANGLE, is_finite(x))) r = reduce_large_angle(x, quadrant);
  return r;
}

// (cos(r) - 1) / z and (sin(r) / r - 1) / z, where z = r^2 is up to (pi/4)^2.
real2 circular_series(real z) {
  HORNER(sin_tail, SIN_SERIES, BY_PRECISION(4, 8), z);
  HORNER(cos_tail, COS_SERIES, BY_PRECISION(4, 7), z);
  return real2(z * cos_tail - real(0.5), sin_tail);
}

real2 cos_and_sin(real x) {
  uint quadrant;
  real r = reduce_angle(x, quadrant), z = r * r;
  real2 series = circular_series(z), result = real2(1 + z * series.x, r + r * z * series.y);
  result = (quadrant & 1) != 0 ? real2(-result.y, result.x) : result;
  result = (quadrant & 2) != 0 ? -result : result;
  return real2(result.x, is_tiny(x) ? x : sign_bit(x) ? negate(result.y) : result.y);
}

real cosine(real x) { return cos_and_sin(x).x; }
real sine(real x) { return cos_and_sin(x).y; }

real tangent(real x) {
  uint quadrant;
  real r = reduce_angle(x, quadrant), z = r * r;
  real2 series = circular_series(z);
  // Only what tan(r) adds to r is a quotient, which keeps its rounding small.
  real near = r + divide(r * z * (series.y - series.x), 1 + z * series.x);
  real far = divide(real(-1), near);
  real result = (quadrant & 1) != 0 ? far : near;
  return unless_negligible(x, sign_bit(x) ? -result : result);
}

// asin(a) for a up to 1/2. Above that, asin(sqrt((1 - a) / 2)), which is acos(a) / 2.
real folded_arc_sine(real a) {
  precise real z = a > real(0.5) ? (1 - a) * real(0.5) : a * a;
  real s = a > real(0.5) ? square_root(z) : a, tail = 0;
  [[unroll]] for (int k = BY_PRECISION(19, 47); k > 0; k -= 2) {
    tail = z * (real(k * k) / real((k + 1) * (k + 2))) * (1 + tail);
  }
  return s + s * tail;
}

// pi * turns - angle, where turns is 0, 1/2 or 1.
real from_half_turns(real turns, real angle) {
  precise real difference = turns * PI - (angle - turns * PI_LOW);
  return difference;
}

real arc_sine(real x) {
  real a = absolute(x), folded = folded_arc_sine(a);
  real unfolded = from_half_turns(0.5, 2 * folded);
  return unless_negligible(x, copy_sign(a > real(0.5) ? unfolded : folded, x));
}

real arc_cosine(real x) {
  real a = absolute(x), folded = copy_sign(folded_arc_sine(a), x);
  return a > real(0.5) ? from_half_turns(sign_bit(x) ? 1 : 0, -2 * folded)
                       : from_half_turns(0.5, folded);
}

// C's atan2.
real angle_of(real y, real x) {
  bool steep = magnitude_of(y) > magnitude_of(x);
  real small = absolute(steep ? x : y), large = absolute(steep ? y : x);
  real ratio = divide(small, unflushed(large));
  real t = is_zero(small) ? 0 : is_infinite(small) ? 1 : ratio;
  // atan(t) = atan(c) + atan((t - c) / (1 + ct)), about c = 0, 1/2 or 1.
  real c = t < real(0.4375) ? 0 : t < real(0.6875) ? real(0.5) : 1;
  real shifted = (t - c) / (1 + c * t), u = c == 0 ? t : shifted, z = u * u;
  real tail = 0;
  [[unroll]] for (int k = BY_PRECISION(9, 21); k > 0; --k) tail = z * (1 / real(2 * k + 1) - tail);
  real angle = (c == 0 ? 0 : c == 1 ? PI / 4 : real(0.4636476090008061lf)) + (u - u * tail);
  real turns = steep ? real(0.5) : sign_bit(x) ? 1 : 0;
  angle = from_half_turns(turns, steep == sign_bit(x) ? -angle : angle);
  return ordered(x, y) ? copy_sign(angle, y) : NAN;
}

real arc_tangent(real x) { return unless_negligible(x, angle_of(x, 1)); }
