// The reductions around attention's passes. See lib/accumulator.glsl.
#include "lib/math.glsl"

#ifdef OP_delta
#include "lib/sums.glsl"
Accumulator lift(T gradient, T result) { return Accumulator(gradient * result); }
T finish(Accumulator total, int unused) { return total[0]; }
#endif

// Joins outputs that each saw some of the keys. The state is a top, as in lib/attention.glsl, the
// sum of the weights relative to it, and the sum of the weighted values.
#ifdef OP_join_outputs
T inverse_or_zero(T x) { return x == 0 ? 0 : 1 / x; }

T[3] identity() { return T[3](LOWEST_FINITE, 0, 0); }

T[3] lift(T result, T top, T inverse) {
  T sum = inverse_or_zero(inverse);
  return T[3](top, sum, result * sum);
}

T[3] merge(T[3] a, T[3] b) {
  T top = max(a[0], b[0]), of_a = exponential(a[0] - top), of_b = exponential(b[0] - top);
  return T[3](top, a[1] * of_a + b[1] * of_b, a[2] * of_a + b[2] * of_b);
}

T finish(T[3] total, int unused, out T top, out T inverse) {
  top = total[0];
  inverse = inverse_or_zero(total[1]);
  return total[2] * inverse;
}
#endif
