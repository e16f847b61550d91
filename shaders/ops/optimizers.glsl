// The steps of the fused optimizers, and loss scaling. A step gives the new parameter, and changes
// nothing where `overflow` is nonzero. `direction` is -1 to maximize.
#include "lib/math.glsl"

// A decay of zero must not turn an infinite parameter's gradient into NaN.
T with_decay(T gradient, T parameter, T decay) {
  return decay == 0 ? gradient : gradient + decay * parameter;
}

#if defined(OP_adam) || defined(OP_amsgrad)
// 1 - beta^step, from 1 - beta. The plain formula loses three digits for a beta of 0.999.
T bias_correction(T rate, T step) { return -expm1(step * log1p(-rate)); }

// `rates` are one minus each beta. `decays` are Adam's and AdamW's, of which one is zero.
T op(T parameter, T mean, T square,
#ifdef OP_amsgrad
     T peak,
#endif
     T gradient, T step, T learning_rate, T overflow, T direction, real2 rates, real2 decays,
     T epsilon, out T next_mean, out T next_square
#ifdef OP_amsgrad
     , out T next_peak
#endif
) {
  bool skip = overflow != 0;
  gradient = with_decay(direction * gradient, parameter, decays.x);
  next_mean = skip ? mean : linear_blend(mean, gradient, rates.x);
  next_square = skip ? square : (1 - rates.y) * square + rates.y * gradient * gradient;
#ifdef OP_amsgrad
  next_peak = !skip && (peak < next_square || is_nan(next_square)) ? next_square : peak;
  T spread = square_root(next_peak);
#else
  T spread = square_root(next_square);
#endif
  T step_size = divide(learning_rate, bias_correction(rates.x, step));
  T unbias = divide(ONE, square_root(bias_correction(rates.y, step)));
  T change = divide(step_size * next_mean, spread * unbias + epsilon);
  return skip ? parameter : parameter * (1 - learning_rate * decays.y) - change;
}
#endif

#ifdef OP_sgd
T op(T parameter, T gradient, T learning_rate, T overflow, T direction, T decay) {
  gradient = with_decay(direction * gradient, parameter, decay);
  return overflow != 0 ? parameter : parameter - learning_rate * gradient;
}
#endif

#ifdef OP_sgd_momentum
// `weights` are the momentum and one minus the dampening. At the first step, `velocity` is unset.
T op(T parameter, T velocity, T gradient, T learning_rate, T overflow, T direction, T decay,
     real2 weights, int is_first_step, int nesterov, out T next_velocity) {
  gradient = with_decay(direction * gradient, parameter, decay);
  T faster = is_first_step != 0 ? gradient : weights.x * velocity + weights.y * gradient;
  next_velocity = overflow != 0 ? velocity : faster;
  T change = nesterov != 0 ? gradient + weights.x * faster : faster;
  return overflow != 0 ? parameter : parameter - learning_rate * change;
}
#endif

#ifdef OP_adagrad
T op(T parameter, T sum, T gradient, T step, T learning_rate, T overflow, T direction, T decay,
     T rate_decay, T epsilon, out T next_sum) {
  gradient = with_decay(direction * gradient, parameter, decay);
  next_sum = overflow != 0 ? sum : sum + gradient * gradient;
  T step_size = divide(learning_rate, 1 + (step - 1) * rate_decay);
  T change = divide(step_size * gradient, square_root(next_sum) + epsilon);
  return overflow != 0 ? parameter : parameter - change;
}
#endif

#ifdef OP_unscale
T op(T gradient, T scale, T overflow) { return overflow != 0 ? gradient : divide(gradient, scale); }
#endif

#ifdef OP_check_and_unscale
// Slot 1 is the flag of an overflow. Every invocation that sets it stores the same value.
T op(T gradient, T inverse_scale) {
  if (!is_finite(gradient)) STORE_RAW(4, 1, 0, encode_float32(1.0));
  return gradient * inverse_scale;
}
#endif

#ifdef OP_update_scale
T op(T scale, int successes, T overflow, T growth, T backoff, int interval, out int next_successes) {
  bool grows = successes + 1 == interval;
  next_successes = overflow != 0 || grows ? 0 : successes + 1;
  if (overflow != 0) return scale * backoff;
  return grows && is_finite(scale * growth) ? scale * growth : scale;
}
#endif
