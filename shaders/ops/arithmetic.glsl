#include "lib/math.glsl"

#ifdef OP_add
T op(T a, T b, T alpha) { return a + multiply(alpha, b); }
#endif

#ifdef OP_mul
T op(T a, T b) { return multiply(a, b); }
#endif

#ifdef OP_div
T op(T a, T b) { return divide(a, b); }
#endif

// For halves, the CPU rounds each step of a rounded division, unless the divisor is a scalar.
#if defined(OP_div_trunc_stepwise) || defined(OP_div_floor_stepwise)
#define STEP(x) ROUND_TO_DTYPE(x)
#else
#define STEP(x) (x)
#endif

#if defined(OP_div_trunc) || defined(OP_div_trunc_stepwise)
T op(T a, T b) {
#if IS_INTEGER
  return divide(a, b);
#else
  return round_inward(STEP(divide(a, b)));
#endif
}
#endif

#if defined(OP_div_floor) || defined(OP_div_floor_stepwise)
T op(T a, T b) {
#if IS_INTEGER
  T quotient = divide(a, b);
  return (a < 0) != (b < 0) && quotient * b != a ? quotient - 1 : quotient;
#else
  // As Python does it: flooring a rounded quotient would be wrong just below a whole number.
  if (is_zero(b)) return divide(a, b);
  T rest = truncated_remainder(a, b);
  T quotient = STEP(divide(STEP(a - rest), b));
  if (!is_zero(rest) && sign_bit(b) != sign_bit(rest)) quotient = STEP(quotient - 1);
  if (is_zero(quotient)) return copy_sign(0, divide(a, b));
  T whole = round_down(quotient);
  return quotient - whole > T(0.5) ? whole + 1 : whole;
#endif
}
#endif

#ifdef OP_neg
T op(T x) { return negate(x); }
#endif

#ifdef OP_abs
#if IS_COMPLEX
real op(T z) { return absolute(z); }
#else
T op(T x) { return absolute(x); }
#endif
#endif

#ifdef OP_sgn
T op(T x) {
#if IS_COMPLEX
  real modulus = absolute(x);
  return is_zero(x) ? T(0) : T(divide(x.x, modulus), divide(x.y, modulus));
#else
  return T(int(is_less(T(0), x)) - int(is_less(x, T(0))));
#endif
}
#endif

#ifdef OP_reciprocal
T op(T x) { return divide(ONE, x); }
#endif

#ifdef OP_addcmul
T op(T x, T a, T b, T factor) { return x + multiply(multiply(factor, a), b); }
#endif

#ifdef OP_addr
// With a beta of zero, not even a NaN in x counts.
T op(T x, T a, T b, T beta, T alpha) {
  T product = multiply(multiply(alpha, a), b);
  return is_equal(beta, T(0)) ? product : multiply(beta, x) + product;
}
#endif

#ifdef OP_addcdiv
T op(T x, T a, T b, T factor) { return x + divide(multiply(factor, a), b); }
#endif

#ifdef OP_lerp
T op(T start, T end, T weight) { return linear_blend(start, end, weight); }
#endif
