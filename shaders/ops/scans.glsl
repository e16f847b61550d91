// Running sums, products and log-sum-exps. See lib/accumulator.glsl for what they define.
#if defined(OP_logcumsumexp) && IS_COMPLEX
#define OP_logaddexp
#include "ops/elementary.glsl"
#else
#include "lib/math.glsl"
#endif

// The CPU's running sums of float32 are float64. The second part gathers what rounding takes from
// the first, and the third is scaled down, for when the first has overflowed on the way.
#ifdef OP_cumsum
const int HEADROOM = 40;

Accumulator identity() { return Accumulator(T(0), T(0), T(0)); }
Accumulator lift(T x) { return Accumulator(x, T(0), x * power_of_two(-HEADROOM)); }

Accumulator merge(Accumulator a, Accumulator b) {
  precise T sum = a[0] + b[0];
  precise T b_part = sum - a[0];
  precise T lost = (a[1] + b[1]) + ((a[0] - (sum - b_part)) + (b[0] - b_part));
  precise T scaled = a[2] + b[2];
  return Accumulator(sum, lost, scaled);
}

real restored(real sum, real lost, real scaled) {
  return is_finite(lost) ? sum + lost : scaled * power_of_two(HEADROOM);
}
real2 restored(real2 sum, real2 lost, real2 scaled) {
  return real2(restored(sum.x, lost.x, scaled.x), restored(sum.y, lost.y, scaled.y));
}
T finish(Accumulator total, int unused) { return restored(total[0], total[1], total[2]); }
#endif

// The second part is a power of two, kept apart because the product of a stretch in the middle may
// leave the range although no running product does. A third gathers what rounding takes.
#ifdef OP_cumprod
Bits largest_part(real x) { return magnitude_of(x); }
Bits largest_part(real2 z) { return max(magnitude_of(z.x), magnitude_of(z.y)); }
real2 scale(real2 z, int n) { return real2(scale(z.x, n), scale(z.y, n)); }

Accumulator normalised(T x, T lost, real exponent) {
  int shift = min(int(largest_part(x) >> MANTISSA) - BIAS, BIAS - 1);
  Accumulator state;
  state[PARTS - 1] = lost * power_of_two(-shift);
  precise T significand = x * power_of_two(-shift);
  state[0] = significand;
  state[1] = T(exponent + shift);
  return state;
}

Accumulator lift(T x) { return normalised(x, T(0), 0); }
Accumulator identity() { return lift(ONE); }
Accumulator merge(Accumulator a, Accumulator b) {
  T product = multiply(a[0], b[0]), lost = T(0);
#if PARTS == 3
  Pair pair = pair_product(Pair(a[0], a[2]), Pair(b[0], b[2]));
  pair = exact_ordered_sum(pair.x, pair.y);
  bool is_ordinary = both(is_finite(product), !is_zero(product));
  product = is_ordinary ? pair.x : product;
  lost = is_ordinary ? pair.y : 0;
#endif
  return normalised(product, lost, real(a[1] + b[1]));
}
T finish(Accumulator total, int unused) {
  return scale(total[0], int(clamp(real(total[1]), real(2 - 2 * BIAS), real(2 * BIAS - 2))));
}
#endif

#ifdef OP_logcumsumexp
#if IS_COMPLEX
// Folding the logarithms themselves picks the CPU's branch for the imaginary part.
Accumulator identity() { return Accumulator(T(-INFINITY, 0)); }
Accumulator lift(T x) { return Accumulator(x); }
Accumulator merge(Accumulator a, Accumulator b) { return Accumulator(op(a[0], b[0])); }
T finish(Accumulator total, int unused) { return total[0]; }
#else
// The state is the largest element, and the sum of exp(x - largest) over the others as a pair.
Accumulator identity() { return Accumulator(-INFINITY, 0, 0); }
Accumulator lift(T x) { return Accumulator(x, 0, 0); }

Accumulator merge(Accumulator a, Accumulator b) {
  bool rises = either(a[0] < b[0], is_nan(b[0]));
  T largest = rises ? b[0] : a[0];
  Pair kept = rises ? Pair(b[1], b[2]) : Pair(a[1], a[2]);
  Pair faded = rises ? Pair(a[1], a[2]) : Pair(b[1], b[2]);
  T gap = is_finite(largest) ? -absolute(a[0] - b[0]) : -INFINITY;
  Pair others = pair_sum(kept, Pair(exponential(gap) * (1 + faded.x), 0));
  return Accumulator(largest, others.x, others.y);
}

T finish(Accumulator total, int unused) { return total[0] + log1p(total[1]); }
#endif
#endif
