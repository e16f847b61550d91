// Running sums, products and log-sum-exps. See lib/accumulator.glsl for what they define.
#if defined(OP_logcumsumexp) && IS_COMPLEX
#define OP_logaddexp
#include "ops/elementary.glsl"
#else
#include "lib/math.glsl"
#endif

// The CPU's running sums of float32 are float64. The second part gathers what rounding takes from
// the first.
#ifdef OP_cumsum
Accumulator identity() { return Accumulator(T(0), T(0)); }
Accumulator lift(T x) { return Accumulator(x, T(0)); }

Accumulator merge(Accumulator a, Accumulator b) {
  precise T sum = a[0] + b[0];
  precise T b_part = sum - a[0];
  precise T lost = (a[1] + b[1]) + ((a[0] - (sum - b_part)) + (b[0] - b_part));
  return Accumulator(sum, lost);
}

real restored(real sum, real lost) { return is_finite(lost) ? sum + lost : sum; }
real2 restored(real2 sum, real2 lost) {
  return real2(restored(sum.x, lost.x), restored(sum.y, lost.y));
}
T finish(Accumulator total, int unused) { return restored(total[0], total[1]); }
#endif

// The second part is a power of two, kept apart because the product of a stretch in the middle may
// leave the range although no running product does.
#ifdef OP_cumprod
Bits largest_part(real x) { return magnitude_of(x); }
Bits largest_part(real2 z) { return max(magnitude_of(z.x), magnitude_of(z.y)); }
real2 scale(real2 z, int n) { return real2(scale(z.x, n), scale(z.y, n)); }

Accumulator normalised(T x, real exponent) {
  int shift = min(int(largest_part(x) >> MANTISSA) - BIAS, BIAS - 1);
  precise T significand = x * power_of_two(-shift);
  return Accumulator(significand, T(exponent + shift));
}

Accumulator identity() { return Accumulator(ONE, T(0)); }
Accumulator lift(T x) { return normalised(x, 0); }
Accumulator merge(Accumulator a, Accumulator b) {
  return normalised(multiply(a[0], b[0]), real(a[1] + b[1]));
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
