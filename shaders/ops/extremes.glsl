// Reductions and scans that keep the largest or smallest element. They compare integer keys, which
// grow as a value gets more extreme. NaN has the largest key in both directions.
#include "lib/math.glsl"

const Part LOWEST = Part(1) << (PART_BITS - 1);

// XORed into a key, to turn its order round or not.
#if defined(OP_min) || defined(OP_argmin) || defined(OP_cummin)
const Part DIRECTION = -1;
#else
const Part DIRECTION = 0;
#endif

#if IS_INTEGER
Part key_of(T x, Part direction) { return Part(x) ^ direction; }
T value_of(Part key, Part direction) { return T(key ^ direction); }
#else
// Its own inverse.
SignedBits fold_sign(SignedBits bits) {
  return bits ^ ((bits >> (REAL_BITS - 1)) & SignedBits(~SIGN_BIT));
}
Part key_of(T x, Part direction) {
  return is_nan(x) ? Part(~SIGN_BIT) : Part(fold_sign(SignedBits(bits_of(x)))) ^ direction;
}
T value_of(Part key, Part direction) { return from_bits(Bits(fold_sign(SignedBits(key ^ direction)))); }
#endif

#if defined(OP_max) || defined(OP_min)
Accumulator identity() { return Accumulator(LOWEST); }
Accumulator lift(T x) { return Accumulator(key_of(x, DIRECTION)); }
Accumulator merge(Accumulator a, Accumulator b) { return Accumulator(max(a[0], b[0])); }
T finish(Accumulator total, int unused) { return value_of(total[0], DIRECTION); }

#elif defined(OP_aminmax)
Accumulator identity() { return Accumulator(LOWEST, LOWEST); }
Accumulator lift(T x) { return Accumulator(key_of(x, -1), key_of(x, 0)); }
Accumulator merge(Accumulator a, Accumulator b) {
  return Accumulator(max(a[0], b[0]), max(a[1], b[1]));
}
T finish(Accumulator total, int unused, out T largest) {
  largest = value_of(total[1], 0);
  return value_of(total[0], -1);
}

#else
// The second part breaks ties: a scan keeps the last position, and a reduction the first, but
// pooling the last NaN. The two zeros tie too, so they share a key, and the part's lowest bit keeps
// the sign.
#if defined(OP_cummax) || defined(OP_cummin)
#define PREFERS_LAST(x) true
#elif defined(OP_pool_maximum)
#define PREFERS_LAST(x) is_nan(x)
#else
#define PREFERS_LAST(x) false
#endif

Accumulator identity() { return Accumulator(LOWEST, LOWEST); }

Accumulator lift(T x, Part position) {
#if IS_INTEGER
  bool negative_zero = false;
#else
  bool negative_zero = bits_of(x) == SIGN_BIT;
  x = from_bits(negative_zero ? 0 : bits_of(x));
#endif
  Part place = 2 * position + Part(negative_zero);
  return Accumulator(key_of(x, DIRECTION), PREFERS_LAST(x) ? place : ~place);
}

Accumulator merge(Accumulator a, Accumulator b) {
  Part tie = max(a[1], b[1]);
  return Accumulator(max(a[0], b[0]), a[0] == b[0] ? tie : a[0] < b[0] ? b[1] : a[1]);
}

Part place_of(Accumulator total) { return max(total[1], ~total[1]); }

Part finish(Accumulator total, int unused) { return place_of(total) >> 1; }

Part finish(Accumulator total, int unused, out T value) {
  value = value_of(total[0], DIRECTION);
  if ((place_of(total) & 1) != 0) value = negate(value);
  return finish(total, unused);
}
#endif
