// Sequences, as functions of the element's index. Those with a `steps` count their second half back
// from the end, as the CPU does, so that both endpoints are exact.
#include "lib/math.glsl"

#define Index TYPE_1

#if !IS_INTEGER
// start + step * count for a float32 result, which the CPU computes in float64.
Pair advance(Pair start, Pair step, Index count) {
  Index low = count & 0xfff;  // Both parts convert exactly, for any count below 2^36.
  Pair sum = pair_sum(start, pair_product(step, exact_ordered_sum(real(count - low), real(low))));
  // An infinity turns a pair into NaN.
  return is_nan(sum.x) ? Pair(start.x + step.x * real(count), 0) : sum;
}
#endif

#ifdef OP_arange
T op(Index i, T start, T step) {
  precise T value = start + step * T(i);
  return value;
}
#endif

#ifdef OP_arange_by_pairs
T op(Index i, Pair start, Pair step, T unit) { return advance(start, step, i).x * unit; }
#endif

#if defined(OP_linspace) || defined(OP_logspace)
T point(Index i, Index steps, T start, T end, T step) {
  bool first_half = i < steps / 2;
  precise T distance = step * ROUND_TO_DTYPE(T(first_half ? i : steps - 1 - i)).x;
  precise T value = first_half ? start + ROUND_TO_DTYPE(distance) : end - ROUND_TO_DTYPE(distance);
  return value;
}
#endif

#ifdef OP_linspace
T op(Index i, Index steps, T start, T end, T step) { return point(i, steps, start, end, step); }
#endif

#ifdef OP_logspace
T op(Index i, Index steps, T start, T end, T step, T base) {
  return power(base, point(i, steps, start, end, step));
}
#endif

// A float32 exponent would put the result up to 61 ULP off.
#ifdef OP_logspace_by_pairs
T op(Index i, Index steps, Pair start, Pair end, Pair step, T base, Pair log_base) {
  bool first_half = i < steps / 2;
  Pair from = first_half ? start : end;
  Pair exponent = advance(from, first_half ? step : -step, first_half ? i : steps - 1 - i);
  // An exponent within the pairs' own error of a whole number is that number.
  real nearest = round_even(exponent.x);
  real error = (absolute(from.x) + absolute(nearest)) * power_of_two(-44);
  bool whole = absolute((exponent.x - nearest) + exponent.y) <= error;
  bool odd = both(whole, round_inward(nearest * real(0.5)) != nearest * real(0.5));
  return power_from_logarithm(base, log_base, whole ? Pair(nearest, 0) : exponent, whole, odd);
}
#endif
