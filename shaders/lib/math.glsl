// The math library for T, the type that the operator computes in.
#if IS_INTEGER
#include "lib/integer.glsl"
T multiply(T a, T b) { return a * b; }
#else
#include "lib/real.glsl"
#include "lib/pair.glsl"
#include "lib/division.glsl"
#include "lib/exp_log.glsl"
#include "lib/trigonometry.glsl"
#include "lib/hyperbolic.glsl"
real multiply(real a, real b) { return a * b; }
real conjugate(real x) { return x; }
#endif

#if IS_COMPLEX
#include "lib/complex.glsl"
#include "lib/complex_elementary.glsl"
#define ONE T(1, hidden_zero())
#else
#define ONE T(1)
#endif

#if !IS_INTEGER
// Starting from the nearer end makes both ends exact.
T linear_blend(T start, T end, T weight) {
  bool early = dot(weight, weight) < real(0.25);
  return (early ? start : end) + multiply(early ? weight : weight - ONE, end - start);
}
#endif
