// Softmax, its logarithm and their gradients, as rows.comp describes. A mask's true elements count
// as -infinity.
#include "lib/math.glsl"

#if defined(OP_softmax) || defined(OP_log_softmax)
T masked(T x, T mask) { return mask != 0 ? -INFINITY : x; }

#ifdef PARTS
// The sum of exp(x - peak). The peak stays finite, so that no difference of two is NaN.
#define PEAK 0
#define SUM 1

Accumulator identity() { return Accumulator(LOWEST_FINITE, 0); }

Accumulator lift(T x) {
  return Accumulator(is_finite(x) ? x : LOWEST_FINITE, is_finite(x) ? 1 : x < 0 ? 0 : NAN);
}
Accumulator lift(T x, T mask) { return lift(masked(x, mask)); }

Accumulator merge(Accumulator a, Accumulator b) {
  bool rises = a[PEAK] < b[PEAK];
  T kept = rises ? b[SUM] : a[SUM], shrunk = rises ? a[SUM] : b[SUM];
  return Accumulator(max(a[PEAK], b[PEAK]), kept + shrunk * decay(-abs(a[PEAK] - b[PEAK])));
}

// `of_nothing` fills a row that is all -infinity.
T finish(Accumulator total, T of_nothing, out T scale) {
#ifdef OP_softmax
  scale = total[SUM] == 0 ? of_nothing : divide(1, total[SUM]);
#else
  scale = total[SUM] == 0 ? of_nothing : logarithm(total[SUM]);
#endif
  return total[PEAK];
}
#endif

T op(T peak, T scale, T x) {
  precise T shifted = x - peak;
#ifdef OP_softmax
  return decay(shifted) * scale;
#else
  precise T result = shifted - scale;
  return result;
#endif
}
T op(T peak, T scale, T x, T mask) { return op(peak, scale, masked(x, mask)); }

#else

#ifdef PARTS
#include "lib/sums.glsl"
#ifdef OP_softmax_backward
Accumulator lift(T gradient, T y) { return Accumulator(gradient * y); }
Accumulator lift(T gradient, T y, T mask) { return Accumulator(mask != 0 ? 0 : gradient * y); }
#else
Accumulator lift(T gradient, T y) { return Accumulator(gradient); }
#endif
T finish(Accumulator total, T unused) { return total[0]; }
#endif

#ifdef OP_softmax_backward
T op(T sum, T gradient, T y) { return y * (gradient - sum); }
T op(T sum, T gradient, T y, T mask) { return mask != 0 ? 0 : y * (gradient - sum); }
#else
T op(T sum, T gradient, T y) { return gradient - exponential(y) * sum; }
#endif

#endif
