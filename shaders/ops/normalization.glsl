// The normalisation layers, as rows.comp describes. `rstd` is 1 / sqrt(variance + epsilon).
#include "lib/math.glsl"

T inverse_root(T x) { return divide(1, square_root(x)); }

// Layer norm stands for group norm too. They differ from batch norm only in the shape of a row.
#if defined(OP_layer_norm) || defined(OP_batch_norm)
#ifdef PARTS
#include "lib/moments.glsl"

Accumulator lift(T x, T weight, T bias) { return lift(x); }

// The statistics that another process found for `count` elements.
Accumulator lift(T mean, T rstd, T count, T epsilon) {
  T squares = (divide(1, rstd * rstd) - epsilon) * count;
  return count > 0 ? Accumulator(count, mean, 0, squares) : identity();
}

T finish(Accumulator total, T epsilon, out T mean_low, out T scale, out T mean, out T rstd) {
  T variance = divide(total[SQUARES], total[COUNT]) + epsilon;
  rstd = inverse_root(variance);
#ifdef OP_batch_norm
  if (variance == 0) rstd = 0;
#endif
  scale = rstd;
  mean_low = total[MEAN_LOW];
  return mean = total[MEAN_HIGH];
}

T finish(Accumulator total, T epsilon, T momentum, T old_mean, T old_variance, out T mean_low,
         out T scale, out T mean, out T rstd, out T running_mean, out T running_variance) {
  T unbiased = divide(total[SQUARES], total[COUNT] - 1);
  running_mean = momentum * total[MEAN_HIGH] + (1 - momentum) * old_mean;
  running_variance = momentum * unbiased + (1 - momentum) * old_variance;
  return finish(total, epsilon, mean_low, scale, mean, rstd);
}
#endif

T op(T mean, T mean_low, T rstd, T x, T weight, T bias) {
  precise T deviation = (x - mean) - mean_low;
  return deviation * rstd * weight + bias;
}
#endif

#ifdef OP_batch_norm_inference
T op(T x, T mean, T variance, T weight, T bias, T epsilon) {
  T spread = variance + epsilon;
#if REAL_BITS == 32
  // This may run for each element, and GLSL's own is within 2 ULP.
  T rstd = spread > 0 ? inversesqrt(spread) : spread == 0 ? INFINITY : NAN;
#else
  T rstd = inverse_root(spread);
#endif
  return (x - mean) * (rstd * weight) + bias;
}
#endif

#if defined(OP_rms_norm) || defined(OP_weight_norm)
#ifdef PARTS
#include "lib/sums.glsl"

Accumulator lift(T x, T weight) { return Accumulator(x * x); }

T finish(Accumulator squares, T count, T epsilon, out T rstd) {
  return rstd = inverse_root(divide(squares[0], count) + epsilon);
}

T finish(Accumulator squares, T unused, out T norm) {
  norm = square_root(squares[0]);
  return divide(1, norm);
}
#endif

T op(T scale, T x, T weight) { return x * scale * weight; }
#endif

// The gradient of x loses its components along the ones and along the normalised x.
#if defined(OP_layer_norm_backward) || defined(OP_rms_norm_backward) || \
    defined(OP_batch_norm_backward)
#ifdef PARTS
#include "lib/sums.glsl"

Accumulator lift(T x, T gradient, T mean, T rstd, T weight) {
#ifndef OP_batch_norm_backward  // Its weight is constant along a row.
  gradient *= weight;
#endif
  return Accumulator(gradient * ((x - mean) * rstd), gradient);
}

T finish(Accumulator total, T count, out T along_ones) {
#ifdef OP_rms_norm_backward
  along_ones = 0;
#else
  along_ones = divide(total[1], count);
#endif
  return divide(total[0], count);
}

T finish(Accumulator total, T count, out T along_ones, out T of_weight, out T of_bias) {
  of_weight = total[0];
  of_bias = total[1];
  return finish(total, count, along_ones);
}
#endif

T op(T along_x, T along_ones, T x, T gradient, T mean, T rstd, T weight) {
#ifdef OP_batch_norm_backward
  return (gradient - along_ones - (x - mean) * rstd * along_x) * (rstd * weight);
#else
  return (gradient * weight - along_ones - (x - mean) * rstd * along_x) * rstd;
#endif
}
#endif

// A plain reduction.
#ifdef OP_parameter_gradients
#include "lib/sums.glsl"

Accumulator lift(T x, T gradient, T mean, T rstd) {
  return Accumulator(gradient * ((x - mean) * rstd), gradient);
}

T finish(Accumulator total, T unused, out T of_bias) {
  of_bias = total[1];
  return total[0];
}
#endif

#ifdef OP_weight_norm_backward
#ifdef PARTS
#include "lib/sums.glsl"

Accumulator lift(T x, T gradient) { return Accumulator(x * gradient); }

T finish(Accumulator total, T weight, T norm, out T along_x, out T of_weight) {
  of_weight = divide(total[0], norm);
  along_x = divide(of_weight, norm);
  return divide(weight, norm);
}
#endif

T op(T scale, T along_x, T x, T gradient) { return scale * (gradient - x * along_x); }
#endif
