#include "lib/math.glsl"

#ifdef OP_sqrt
T op(T x) { return square_root(x); }
#endif

#ifdef OP_rsqrt
T op(T x) { return divide(ONE, square_root(x)); }
#endif

#ifdef OP_exp
T op(T x) { return exponential(x); }
#endif

#ifdef OP_decay
T op(T x) { return decay(x); }
#endif

#ifdef OP_log
T op(T x) { return logarithm(x); }
#endif

#ifdef OP_pow
T op(T base, T exponent) { return power(base, exponent); }
#endif

#ifdef OP_square
T op(T x) { return multiply(x, x); }
#endif

#ifdef OP_cube
T op(T x) { return multiply(ROUND_TO_DTYPE(multiply(x, x)), x); }
#endif

#ifdef OP_inverse_square
T op(T x) { return divide(ONE, ROUND_TO_DTYPE(multiply(x, x))); }
#endif
