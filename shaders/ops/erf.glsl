#include "lib/math.glsl"
#include "lib/erf.glsl"

#ifdef OP_erf
T op(T x) { return erf(x); }
#endif

#ifdef OP_erfc
T op(T x) { return erfc(x); }
#endif

#ifdef OP_erfcx
T op(T x) { return erfcx(x); }
#endif

#ifdef OP_erfinv
T op(T y) { return inverse_erf(y, 1 - absolute(y)); }
#endif

#ifdef OP_ndtri
T op(T p) { return inverse_normal_cdf(p); }
#endif

#ifdef OP_log_ndtr
T op(T x) {
  if (x < 0) return logarithm(times_erfcx(real(0.5), 0, -x * SQRT_HALF)) - x / 2 * x;
  return log1p(negate(normal_cdf(-x)));
}
#endif

#ifdef OP_entr
T op(T x) { return is_less(x, 0) ? -INFINITY : is_zero(x) ? 0 : negate(x * logarithm(x)); }
#endif
