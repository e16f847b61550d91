#include "lib/math.glsl"

#ifdef OP_signbit
bool op(T x) { return sign_bit(x); }
#endif

#ifdef OP_isposinf
bool op(T x) { return is_infinite(x) && !sign_bit(x); }
#endif

#ifdef OP_isneginf
bool op(T x) { return is_infinite(x) && sign_bit(x); }
#endif

#ifdef OP_copysign
T op(T x, T from) { return copy_sign(x, from); }
#endif

#ifdef OP_nan_to_num
real replace(real x, real nan, real high, real low) {
  return is_nan(x) ? nan : is_finite(x) ? x : sign_bit(x) ? low : high;
}

T op(T x, real nan, real high, real low) {
#if IS_COMPLEX
  return T(replace(x.x, nan, high, low), replace(x.y, nan, high, low));
#else
  return replace(x, nan, high, low);
#endif
}
#endif

#ifdef OP_nextafter
// Counts in the dtype's own bits, which for halves are not those of T.
T op(T from, T toward) {
  bool outward = is_zero(from) || is_less(from, toward) != sign_bit(from);
  uint64_t bits = packUint2x32(ENCODE_T(is_zero(from) ? copy_sign(0, toward) : from).xy);
  T next = DECODE_T(as_raw(outward ? bits + 1 : bits - 1));
  return !ordered(from, toward) ? NAN : is_equal(from, toward) ? toward : next;
}
#endif

#ifdef OP_frexp
T op(T x, out int exponent) {
  T fraction = from_bits(significand_of(x, exponent) + (Bits(BIAS - 2) << MANTISSA));
  bool splits = both(is_finite(x), !is_zero(x));
  exponent = splits ? exponent + 1 : 0;
  return splits ? copy_sign(fraction, x) : x;
}
#endif

#ifdef OP_ldexp
// In integers, so that subnormal results survive.
T op(T x, int64_t shift) {
  int exponent;
  Bits significand = significand_of(x, exponent);
  int biased = exponent + BIAS + int(clamp(shift, int64_t(-4 * BIAS), int64_t(4 * BIAS)));
  Bits normal = significand + (Bits(biased - 1) << MANTISSA);
  Bits subnormal = shift_rounding(significand, clamp(1 - biased, 1, MANTISSA + 2));
  Bits magnitude = biased > 2 * BIAS ? INFINITY_BITS : biased > 0 ? normal : subnormal;
  return both(is_finite(x), !is_zero(x)) ? copy_sign(from_bits(magnitude), x) : x;
}
#endif
