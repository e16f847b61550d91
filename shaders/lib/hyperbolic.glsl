// The hyperbolic functions and their inverses, in forms that neither cancel nor overflow early.

// A GPU streams halves faster than it runs our functions. GLSL's own are as good once the result is
// rounded to a half.
#if IS_HALF
#define activation_exponential(x) exp2((x) * LOG2_E)
#define activation_divide(a, b) ((a) / (b))
#else
#define activation_exponential exponential
#define activation_divide divide
#endif

real hyperbolic_cosine(real x) {
  real rising = scaled_exponential(absolute(x), -1);
  return rising + divide(real(0.25), rising);
}

real hyperbolic_sine(real x) {
  real a = absolute(x), t = expm1(a);
  real moderate = real(0.5) * (t + divide(t, t + 1)), large = scaled_exponential(a, -1);
  return unless_negligible(x, copy_sign(a > MANTISSA ? large : moderate, x));
}

real hyperbolic_tangent(real x) {
  real a = absolute(x), t = expm1(2 * a);
  // Near 1, the distance from it rounds less than the quotient does.
  bool steep = a < 1;
  real quotient = activation_divide(steep ? t : 2, t + 2);
  return unless_negligible(x, copy_sign(steep ? quotient : 1 - quotient, x));
}

// log1p(excess). For a huge x, where the excess may have overflowed, log(2x).
real log1p_or_log_of_twice(real excess, real x) {
  bool huge = x > power_of_two(MANTISSA + 2);
  real result = log1p(huge ? x : excess);
  return huge ? result + LN2 : result;
}

real area_sine(real x) {
  real a = absolute(x), excess = a + divide(a * a, 1 + square_root(1 + a * a));
  return unless_negligible(x, copy_sign(log1p_or_log_of_twice(excess, a), x));
}

real area_cosine(real x) {
  precise real t = x - 1, excess = t + square_root(2 * t + t * t);
  return x < 1 ? NAN : log1p_or_log_of_twice(excess, x);
}

real area_tangent(real x) {
  real a = absolute(x), result = real(0.5) * log1p(divide(2 * a, 1 - a));
  return unless_negligible(x, copy_sign(a > 1 ? NAN : result, x));
}

real logistic(real x) { return activation_divide(real(1), 1 + activation_exponential(-x)); }
