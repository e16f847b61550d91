// sin, cos and atan2 over the whole range, from Taylor series after an exact reduction.

const real PI = real(3.141592653589793lf);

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

// Writes a finite |x| > pi/4 as quadrant * pi/2 + r. Only the bits of 2/pi that reach the last two
// bits of the whole part, and the fraction, take part in the product.
real reduce_angle(real x, out uint quadrant) {
  const int WORDS = BY_PRECISION(4, 6);
  int exponent;
  uvec2 factor = unpackUint2x32(uint64_t(significand_of(x, exponent)));
  int start = exponent - MANTISSA - 2 + 96;
  uint product[WORDS];  // Most significant first.
  uint64_t carry = 0;
  uint previous = 0;
  [[unroll]] for (int i = WORDS - 1; i >= 0; --i) {
    uvec2 straddled = uvec2(TWO_OVER_PI[start / 32 + i + 1], TWO_OVER_PI[start / 32 + i]);
    uint word = uint(packUint2x32(straddled) >> (32 - (start & 31)));
    uint64_t low = uint64_t(word) * factor.x + (carry & 0xfffffffful);
    uint64_t high = uint64_t(previous) * factor.y + (low & 0xfffffffful);
    product[i] = uint(high);
    carry = (carry >> 32) + (low >> 32) + (high >> 32);
    previous = word;
  }
  quadrant = (product[0] + 0x20000000u) >> 30;
  int64_t top = int64_t(packUint2x32(uvec2(product[1], product[0])) << 2) >> 2;
  real fraction = real(top) + real(packUint2x32(uvec2(product[3], product[2]))) * power_of_two(-64);
  return fraction * (PI * power_of_two(-63));
}

real2 cos_and_sin(real x) {
  if (!is_finite(x)) return real2(NAN);
  uint quadrant = 0;
  real r = absolute(x);
  if (r > PI / 4) r = reduce_angle(x, quadrant);
  real z = r * r;
  HORNER(sin_tail, SIN_SERIES, BY_PRECISION(4, 8), z);
  HORNER(cos_tail, COS_SERIES, BY_PRECISION(4, 7), z);
  real2 result = real2(1 - z * (real(0.5) - z * cos_tail), r + r * z * sin_tail);
  if ((quadrant & 1) != 0) result = real2(-result.y, result.x);
  if ((quadrant & 2) != 0) result = -result;
  return real2(result.x, sign_bit(x) ? negate(result.y) : result.y);
}

// C's atan2.
real angle_of(real y, real x) {
  if (!ordered(x, y)) return NAN;
  bool steep = magnitude_of(y) > magnitude_of(x);
  real small = absolute(steep ? x : y), large = absolute(steep ? y : x);
  real t = is_zero(small) ? 0 : is_infinite(small) ? 1 : divide(small, large);
  // atan(t) = atan(c) + atan((t - c) / (1 + ct)), about c = 0, 1/2 or 1.
  real c = t < real(0.4375) ? 0 : t < real(0.6875) ? real(0.5) : 1;
  real u = (t - c) / (1 + c * t), z = u * u;
  real tail = 0;
  [[unroll]] for (int k = BY_PRECISION(9, 21); k > 0; --k) tail = z * (1 / real(2 * k + 1) - tail);
  real angle = (c == 0 ? 0 : c == 1 ? PI / 4 : real(0.4636476090008061lf)) + (u - u * tail);
  if (steep) angle = PI / 2 - angle;
  return copy_sign(sign_bit(x) ? PI - angle : angle, y);
}
