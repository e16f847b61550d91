#include "lib/math.glsl"
#include "lib/gamma.glsl"

#ifdef OP_lgamma
T op(T x) { return log_gamma(x); }
#endif

#ifdef OP_digamma
T op(T x) { return digamma(x); }
#endif

#if defined(OP_zeta) || defined(OP_trigamma) || defined(OP_polygamma)
#include "lib/zeta.glsl"
#endif

#ifdef OP_zeta
T op(T s, T q) { return zeta(s, q); }
#endif

#ifdef OP_trigamma
T op(T x) { return is_finite(x) ? zeta(2, x) : x > 0 ? 0 : NAN; }
#endif

#ifdef OP_polygamma
T op(T x, T s, T signed_factorial) { return signed_factorial * zeta(s, x); }
#endif

#if defined(OP_igamma) || defined(OP_igammac)
#include "lib/erf.glsl"
#include "lib/incomplete_gamma.glsl"
#endif

#ifdef OP_igamma
T op(T a, T x) { return incomplete_gammas(a, x).x; }
#endif

#ifdef OP_igammac
T op(T a, T x) { return incomplete_gammas(a, x).y; }
#endif
