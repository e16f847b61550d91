// `real` is float or double, as the operator computes. These functions work on its bits, so they are
// exact for subnormals too, and no driver's freedom with NaN or the sign of zero reaches them.

#if REAL_BITS == 64
#define real double
#define real2 dvec2
#define real4 dvec4
#define Bits uint64_t
#define SignedBits int64_t
#define BY_PRECISION(single, double_) (double_)
double from_bits(uint64_t bits) { return uint64BitsToDouble(bits); }
#else
#define real float
#define real2 vec2
#define real4 vec4
#define Bits uint
#define SignedBits int
#define BY_PRECISION(single, double_) (single)
float from_bits(uint bits) { return uintBitsToFloat(bits); }
#endif

const int MANTISSA = BY_PRECISION(23, 52);
const int BIAS = BY_PRECISION(127, 1023);
const Bits SIGN_BIT = Bits(1) << (REAL_BITS - 1);
const Bits MIN_NORMAL_BITS = Bits(1) << MANTISSA;
const Bits INFINITY_BITS = Bits(2 * BIAS + 1) << MANTISSA;
#define INFINITY from_bits(INFINITY_BITS)
#define LOWEST_FINITE (-from_bits(INFINITY_BITS - 1))
#define NAN from_bits(INFINITY_BITS | (MIN_NORMAL_BITS >> 1))

Bits magnitude_of(real x) { return bits_of(x) & ~SIGN_BIT; }
real absolute(real x) { return from_bits(magnitude_of(x)); }
real negate(real x) { return from_bits(bits_of(x) ^ SIGN_BIT); }
real copy_sign(real x, real from) { return from_bits(magnitude_of(x) | (bits_of(from) & SIGN_BIT)); }
bool sign_bit(real x) { return SignedBits(bits_of(x)) < 0; }
bool is_nan(real x) { return SignedBits(magnitude_of(x)) > SignedBits(INFINITY_BITS); }
bool is_infinite(real x) { return magnitude_of(x) == INFINITY_BITS; }
bool is_finite(real x) { return SignedBits(magnitude_of(x)) < SignedBits(INFINITY_BITS); }
bool is_zero(real x) { return magnitude_of(x) == 0; }
bool is_tiny(real x) { return SignedBits(magnitude_of(x)) < SignedBits(MIN_NORMAL_BITS); }

// Orders as the values do, with both zeros at 0.
SignedBits order_key(real x) {
  SignedBits magnitude = SignedBits(magnitude_of(x));
  return sign_bit(x) ? -magnitude : magnitude;
}

// GLSL's && and || branch. These compile to one instruction.
bool both(bool a, bool b) { return all(bvec2(a, b)); }
bool either(bool a, bool b) { return any(bvec2(a, b)); }

bool ordered(real a, real b) { return !either(is_nan(a), is_nan(b)); }
bool is_equal(real a, real b) { return both(order_key(a) == order_key(b), !is_nan(a)); }
bool is_less(real a, real b) { return both(order_key(a) < order_key(b), ordered(a, b)); }
bool is_less_equal(real a, real b) { return both(order_key(a) <= order_key(b), ordered(a, b)); }

// A subnormal rounds as any normal number just above it would.
real unflushed(real x) {
  return is_tiny(x) ? from_bits(bits_of(x) | (is_zero(x) ? 0 : MIN_NORMAL_BITS)) : x;
}
real rounded_like(real x, real rounded) {
  bool whole = SignedBits(magnitude_of(x)) >= SignedBits(BIAS + MANTISSA) << MANTISSA;
  return whole ? x : copy_sign(rounded, x);
}

// Where it has no instruction for them, lavapipe's own functions round ties away from zero, and
// leave doubles above 2^24 as they are.
real round_even(real x) {
  const real ANCHOR = real(Bits(1) << MANTISSA);
  precise real nearest = (absolute(x) + ANCHOR) - ANCHOR;
  return rounded_like(x, nearest);
}
#if REAL_BITS == 64
real round_down(real x) { return rounded_like(x, round_even(x) - real(round_even(x) > unflushed(x))); }
real round_up(real x) { return negate(round_down(negate(x))); }
real round_inward(real x) { return copy_sign(round_down(absolute(x)), x); }
#else
real round_down(real x) { return rounded_like(x, floor(unflushed(x))); }
real round_up(real x) { return rounded_like(x, ceil(unflushed(x))); }
real round_inward(real x) { return rounded_like(x, trunc(x)); }
#endif

// int(n) for a whole n below 2^(MANTISSA - 1) that an int holds. Lavapipe casts lane by lane.
int whole_to_int(real n) {
  const real ANCHOR = real(3 * (Bits(1) << (MANTISSA - 1)));  // Its last bit counts ones.
  precise real anchored = n + ANCHOR;
  return int(bits_of(anchored) - bits_of(ANCHOR));
}

real power_of_two(int n) { return from_bits(Bits(n + BIAS) << MANTISSA); }

// x * 2^n, for n up to twice the exponent's range.
real scale(real x, int n) {
  precise real scaled = x * power_of_two(n >> 1) * power_of_two(n - (n >> 1));
  return scaled;
}

// Splits a finite, nonzero magnitude into significand * 2^(exponent - MANTISSA), with the
// significand's top bit at MANTISSA.
Bits significand_of(real x, out int exponent) {
  Bits magnitude = magnitude_of(x);
  // An integer converts to a normal float, which normalises a subnormal.
  Bits normal = is_tiny(x) ? bits_of(real(SignedBits(magnitude))) : magnitude;
  exponent = int(normal >> MANTISSA) - BIAS - (is_tiny(x) ? BIAS - 1 + MANTISSA : 0);
  return (normal & (MIN_NORMAL_BITS - 1)) | MIN_NORMAL_BITS;
}

// The first `terms` coefficients as a polynomial in x, lowest power first. fma() lets a GPU fuse
// each step even where the result goes on into something `precise`.
#define HORNER(result, coefficients, terms, x) \
  real result = coefficients[terms - 1];       \
  [[unroll]] for (int k = terms - 2; k >= 0; --k) result = fma(result, x, coefficients[k])
