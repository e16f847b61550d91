// Each backward function follows its activation. The order of their inputs is ATen's.
#include "lib/math.glsl"

#ifdef OP_threshold
T op(T x, T passed, T threshold, T value) { return is_less_equal(x, threshold) ? value : passed; }
#endif

#ifdef OP_hardtanh_backward
T op(T gradient, T x, T low, T high) {
  return either(is_less_equal(x, low), is_less_equal(high, x)) ? 0 : gradient;
}
#endif

#ifdef OP_leaky_relu
T op(T x, T slope) { return is_less(0, x) ? x : x * slope; }
#endif

#ifdef OP_leaky_relu_backward
T op(T x, T gradient, T slope, int x_is_result) {
  return is_less(0, x) ? gradient : gradient * slope;
}
#endif

#ifdef OP_prelu_backward
T op(T x, T slope, T gradient, out T for_slope) {
  for_slope = is_less(0, x) ? 0 : x * gradient;
  return is_less(0, x) ? gradient : slope * gradient;
}
#endif

#ifdef OP_hardshrink
T op(T x, T width) { return is_less_equal(absolute(x), width) ? 0 : x; }
#endif

#ifdef OP_softshrink
T op(T x, T width) { return absolute(x) <= width ? copy_sign(0, x) : x - copy_sign(width, x); }
#endif

#ifdef OP_shrink_backward
T op(T gradient, T x, T width) { return is_less_equal(absolute(x), width) ? 0 : gradient; }
#endif

#if defined(OP_hardsigmoid) || defined(OP_hardswish)
T op(T x) {
  T ramp = x <= -3 ? 0 : x >= 3 ? 6 : x + 3;
#ifdef OP_hardswish
  ramp *= x;
#endif
  return divide(ramp, T(6));
}
#endif

#ifdef OP_hardsigmoid_backward
T op(T gradient, T x) { return absolute(x) < 3 ? gradient * T(1 / 6.lf) : 0; }
#endif

#ifdef OP_hardswish_backward
T op(T gradient, T x) {
  return x <= -3 ? 0 : x >= 3 ? gradient : gradient * (divide(x, T(3)) + T(0.5));
}
#endif

#ifdef OP_elu
T op(T x, T alpha, T gain, T input_gain) {
  T curved = expm1(x * input_gain) * (alpha * gain);
  return x < 0 ? curved : x * gain;
}
#endif

#ifdef OP_elu_backward
T op(T gradient, T x, T alpha, T gain, T input_gain, int x_is_result) {
  T curved = x_is_result != 0 ? x + alpha * gain : alpha * gain * exponential(x * input_gain);
  return gradient * (is_less(0, x) ? gain : input_gain * curved);
}
#endif

#ifdef OP_softplus
T op(T x, T beta, T threshold) {
  T y = x * beta, ramp = divide((y > 0 ? y : 0) + log1p(exponential(-absolute(y))), beta);
  return y > threshold ? x : ramp;
}
#endif

#ifdef OP_softplus_backward
T op(T gradient, T x, T beta, T threshold) {
  T slope = logistic(x * beta);
  return x * beta > threshold ? gradient : gradient * slope;
}
#endif

#ifdef OP_log_sigmoid
T op(T x, out T decay) {
  decay = exponential(-absolute(x));
  return (x < 0 ? x : 0) - log1p(decay);
}
#endif

#ifdef OP_log_sigmoid_backward
T op(T gradient, T x) { return gradient * logistic(-x); }
#endif

#ifdef OP_sigmoid_backward
T op(T gradient, T y) { return multiply(gradient, conjugate(multiply(ONE - y, y))); }
#endif

#ifdef OP_tanh_backward
T op(T gradient, T y) { return multiply(gradient, conjugate(ONE - multiply(y, y))); }
#endif

#ifdef OP_silu
T op(T x) { return activation_divide(x, ONE + activation_exponential(negate(x))); }
#endif

#ifdef OP_silu_backward
T op(T gradient, T x) {
  T gate = logistic(x);
  return multiply(gradient, multiply(gate, ONE + multiply(x, ONE - gate)));
}
#endif

#if defined(OP_mish) || defined(OP_mish_backward)
// tanh(softplus(x)), from one exponential. It is 1 long before the square overflows.
T gate_of(T x) {
  T rising = exponential(x > 40 ? 40 : x), excess = rising * (rising + 2);
  return divide(excess, excess + 2);
}
#endif

#ifdef OP_mish
T op(T x) { return x * gate_of(x); }
#endif

#ifdef OP_mish_backward
T op(T gradient, T x) {
  T gate = gate_of(x);
  return gradient * (gate + x * logistic(x) * (1 - gate * gate));
}
#endif

#if defined(OP_gelu) || defined(OP_gelu_backward)
#include "lib/erf.glsl"

T gaussian(T x) { return activation_exponential(T(-0.5) * x * x); }

// normal_cdf(x) at half the cost. The rounding of x^2 is left in the lower tail.
T gate_of(T x, T bell) {
  T a = (absolute(x) > GAUSSIAN_LIMIT ? GAUSSIAN_LIMIT : absolute(x)) * SQRT_HALF;
  T tail = bell * (T(0.5) + erfcx_fit(a / (a + 3))) / (2 * a + 1);
  return x < 0 ? tail : 1 - tail;
}
#endif

#ifdef OP_gelu
T op(T x) { return x * gate_of(x, gaussian(x)); }
#endif

#ifdef OP_gelu_backward
T op(T gradient, T x) {
  T bell = gaussian(x);
  return gradient * (gate_of(x, bell) + x * bell * INVERSE_SQRT_TWO_PI);
}
#endif

#if defined(OP_gelu_tanh) || defined(OP_gelu_tanh_backward)
// (1 + tanh(u)) / 2 is logistic(2u), which does not cancel. Here 2u = LINEAR x + CUBIC x^3.
const T LINEAR = T(1.5957691216057308lf), CUBIC = T(1.5957691216057308lf * 0.044715lf);
T gate_of(T x) { return logistic(x * (LINEAR + CUBIC * x * x)); }
#endif

#ifdef OP_gelu_tanh
T op(T x) { return x * gate_of(x); }
#endif

#ifdef OP_gelu_tanh_backward
T op(T gradient, T x) {
  T gate = gate_of(x), bell = gate * (1 - gate);
  return gradient * (gate + bell * x * (bell == 0 ? 1 : LINEAR + 3 * CUBIC * x * x));
}
#endif

#ifdef OP_glu
T op(T value, T x) { return value * logistic(x); }
#endif

#ifdef OP_glu_backward
T op(T gate, T value, T gradient) { return (1 - gate) * gate * value * gradient; }
#endif

#ifdef OP_glu_jvp
T op(T result, T x, T value_tangent, T x_tangent) {
  T gate = logistic(x);
  return value_tangent * gate + result * (x_tangent - gate * x_tangent);
}
#endif
