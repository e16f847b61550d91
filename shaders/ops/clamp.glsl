#include "lib/math.glsl"

// A NaN on either side wins.
T at_least(T x, T low) { return is_less(x, low) || is_nan(low) ? low : x; }
T at_most(T x, T high) { return is_less(high, x) || is_nan(high) ? high : x; }

#ifdef OP_maximum
T op(T a, T b) { return at_least(a, b); }
#endif

#ifdef OP_minimum
T op(T a, T b) { return at_most(a, b); }
#endif

#ifdef OP_fmax
T op(T a, T b) { return is_less(a, b) || is_nan(a) ? b : a; }
#endif

#ifdef OP_fmin
T op(T a, T b) { return is_less(b, a) || is_nan(a) ? b : a; }
#endif

#ifdef OP_clamp
T op(T x, T low, T high) { return at_most(at_least(x, low), high); }
#endif

#ifdef OP_add_clamp
T op(T a, T b, T alpha, T low, T high) {
  return at_most(at_least(ROUND_TO_DTYPE(a + alpha * b), low), high);
}
#endif

#ifdef OP_heaviside
T op(T x, T at_zero) { return is_zero(x) ? at_zero : T(is_less(T(0), x)); }
#endif
