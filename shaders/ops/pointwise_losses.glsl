// Losses that compare each element with its target. One function serves both the elementwise
// engine and, where the losses are added up, the reduction engine.
#include "lib/math.glsl"

#ifdef OP_mse_loss
T op(T x, T target, T unused) { return (x - target) * (x - target); }
#endif

#ifdef OP_smooth_l1_loss
T op(T x, T target, T beta) {
  T gap = absolute(x - target);
  return gap < beta ? divide(T(0.5) * gap * gap, beta) : gap - T(0.5) * beta;
}
#endif

#ifdef OP_huber_loss
T op(T x, T target, T delta) {
  T gap = absolute(x - target);
  return gap < delta ? T(0.5) * gap * gap : delta * (gap - T(0.5) * delta);
}
#endif

#ifdef OP_binary_cross_entropy
bool is_probability(T p) { return both(is_less_equal(T(0), p), is_less_equal(p, T(1))); }

T op(T x, T target, T weight) {
  const T LEAST_LOGARITHM = -100;
  if (!both(is_probability(x), is_probability(target))) report_fault(BAD_VALUE);
  T if_false = max(log1p(-x), LEAST_LOGARITHM), if_true = max(logarithm(x), LEAST_LOGARITHM);
  return ((target - 1) * if_false - target * if_true) * weight;
}
#endif

#ifdef PARTS
#include "lib/total.glsl"
Accumulator lift(T x, T target, T parameter) { return Accumulator(op(x, target, parameter)); }
#endif

#ifdef OP_mse_loss_backward
T op(T x, T target, T gradient, T factor) { return factor * (x - target) * gradient; }
#endif

#ifdef OP_smooth_l1_loss_backward
T op(T x, T target, T gradient, T factor, T beta) {
  T gap = x - target;
  return factor * (gap <= -beta ? -1 : gap >= beta ? 1 : divide(gap, beta)) * gradient;
}
#endif

#ifdef OP_huber_loss_backward
T op(T x, T target, T gradient, T factor, T delta) {
  T gap = x - target;
  return factor * (gap < -delta ? -delta : gap > delta ? delta : gap) * gradient;
}
#endif

#ifdef OP_binary_cross_entropy_backward
T op(T x, T target, T gradient, T weight, T count) {
  const T LEAST_VARIANCE = T(1e-12);
  return divide(divide(gradient * (x - target), max((1 - x) * x, LEAST_VARIANCE)) * weight, count);
}
#endif
