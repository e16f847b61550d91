// Vector norms and logsumexp. As on the CPU, a norm's powers can overflow before its root.
#include "lib/math.glsl"

// `size` is the element's absolute value.
#define NORM(start, lifted, merged, finished)                     \
  Accumulator identity() { return Accumulator(start); }           \
  Accumulator lift(T x, real order) {                             \
    real size = absolute(x);                                      \
    return Accumulator(lifted);                                   \
  }                                                               \
  Accumulator merge(Accumulator left, Accumulator right) {        \
    real a = left[0], b = right[0];                               \
    return Accumulator(merged);                                   \
  }                                                               \
  real finish(Accumulator total, real inverse_order) {            \
    real a = total[0];                                            \
    return finished;                                              \
  }

#ifdef OP_norm_zero
NORM(0, is_zero(x) ? 0 : 1, a + b, a)
#endif

#ifdef OP_norm_one
NORM(0, size, a + b, a)
#endif

#ifdef OP_norm_two
NORM(0, size * size, a + b, square_root(a))
#endif

#ifdef OP_norm_any
NORM(0, power(size, order), a + b, power(a, inverse_order))
#endif

// The bits of a size order as it does, with NaN above infinity.
#ifdef OP_norm_largest
NORM(0, size, from_bits(max(bits_of(a), bits_of(b))), a)
#endif

#ifdef OP_norm_smallest
NORM(INFINITY, size, either(is_nan(a), bits_of(a) < bits_of(b) && !is_nan(b)) ? a : b, a)
#endif

#ifdef OP_logsumexp
real shift_for(real maximum) { return is_infinite(maximum) ? 0 : maximum; }
Accumulator identity() { return Accumulator(0); }
Accumulator lift(T x, T maximum) { return Accumulator(exponential(x - shift_for(maximum))); }
Accumulator merge(Accumulator a, Accumulator b) { return Accumulator(a[0] + b[0]); }
T finish(Accumulator total, T maximum) { return logarithm(total[0]) + shift_for(maximum); }
#endif
