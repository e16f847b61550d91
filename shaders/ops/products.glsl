// alpha * (a sum of products) + beta * addend. The tiled strategies use multiply_add() and finish().
// The reduction engine takes dot products, and adds up the parts of a split depth.
#include "lib/math.glsl"

#ifdef OP_product
#if IS_INTEGER || IS_COMPLEX
T multiply_add(T a, T b, T sum) { return multiply(a, b) + sum; }
#else
T multiply_add(T a, T b, T sum) { return fma(a, b, sum); }
#endif

#include "lib/sums.glsl"
Accumulator lift(T a, T b) { return Accumulator(multiply(a, b)); }
T finish(Accumulator sum, T addend, T alpha, T beta) {
  return multiply_add(alpha, sum[0], multiply(beta, addend));
}
#endif
