#include "lib/math.glsl"

#ifdef OP_sin
T op(T x) { return sine(x); }
#endif

#ifdef OP_cos
T op(T x) { return cosine(x); }
#endif

#ifdef OP_tan
T op(T x) { return tangent(x); }
#endif

#ifdef OP_asin
T op(T x) { return arc_sine(x); }
#endif

#ifdef OP_acos
T op(T x) { return arc_cosine(x); }
#endif

#ifdef OP_atan
T op(T x) { return arc_tangent(x); }
#endif

#ifdef OP_sinh
T op(T x) { return hyperbolic_sine(x); }
#endif

#ifdef OP_cosh
T op(T x) { return hyperbolic_cosine(x); }
#endif

#ifdef OP_tanh
T op(T x) { return hyperbolic_tangent(x); }
#endif

#ifdef OP_asinh
T op(T x) { return area_sine(x); }
#endif

#ifdef OP_acosh
T op(T x) { return area_cosine(x); }
#endif

#ifdef OP_atanh
T op(T x) { return area_tangent(x); }
#endif

#ifdef OP_exp2
T op(T x) { return binary_exponential(x); }
#endif

#ifdef OP_expm1
T op(T x) { return expm1(x); }
#endif

#ifdef OP_log2
T op(T x) { return binary_logarithm(x); }
#endif

#ifdef OP_log10
T op(T x) { return decimal_logarithm(x); }
#endif

#ifdef OP_log1p
T op(T x) { return log1p(x); }
#endif

#ifdef OP_sigmoid
T op(T x) { return logistic(x); }
#endif

#ifdef OP_sinc
T op(T x) { return is_zero(x) ? ONE : divide(sine(PI * x), PI * x); }
#endif

#ifdef OP_atan2
T op(T y, T x) { return angle_of(y, x); }
#endif

#ifdef OP_hypot
T op(T x, T y) { return hypotenuse(x, y); }
#endif

#ifdef OP_angle
#if IS_COMPLEX
real op(T z) { return angle_of(z.y, z.x); }
#else
T op(T x) { return is_nan(x) ? x : is_less(x, 0) ? PI : 0; }
#endif
#endif

#ifdef OP_polar
real2 op(T modulus, T angle) { return modulus * cos_and_sin(angle); }
#endif

#ifdef OP_xlogy
T op(T x, T y) {
  T product = x * ROUND_TO_DTYPE(logarithm(y));
  return both(is_zero(x), !is_nan(y)) ? 0 : product;
}
#endif

#ifdef OP_xlog1py
T op(T x, T y) { return is_nan(y) ? y : is_zero(x) ? 0 : x * ROUND_TO_DTYPE(log1p(y)); }
#endif

#ifdef OP_logaddexp
#if IS_COMPLEX
T op(T a, T b) {
  if (is_nan(a) || is_nan(b)) return T(NAN);
  T low = a.x < b.x ? a : b, high = a.x < b.x ? b : a;
  if (is_infinite(low.x) && low.x == high.x) {
    return sign_bit(low.x) ? low : logarithm(exponential(low) + exponential(high));
  }
  return high + log1p(exponential(low - high));
}
#else
T op(T a, T b) { return a == b ? a + LN2 : (a > b ? a : b) + log1p(exponential(-absolute(a - b))); }
#endif
#endif

#ifdef OP_logaddexp2
T op(T a, T b) {
  return a == b ? a + 1 : (a > b ? a : b) + log1p(binary_exponential(-absolute(a - b))) * LOG2_E;
}
#endif

#ifdef OP_logit
// A negative margin means none.
T op(T p, T margin) {
  T high = ROUND_TO_DTYPE(1 - margin);
  if (margin >= 0) p = p < margin ? margin : p > high ? high : p;
  // Measured from the nearer end, the odds do not cancel around 1/2.
  T nearer = p > T(0.5) ? 1 - p : p;
  T magnitude = is_zero(nearer) ? INFINITY : log1p(divide(1 - 2 * nearer, nearer));
  return p < T(0.5) ? negate(magnitude) : magnitude;
}
#endif

#ifdef OP_logit_backward
T op(T gradient, T p, T margin) {
  bool outside = margin < 0 ? either(p < 0, p > 1) : either(p < margin, p > 1 - margin);
  return outside ? (margin < 0 ? NAN : 0) : divide(gradient, p * (1 - p));
}
#endif
