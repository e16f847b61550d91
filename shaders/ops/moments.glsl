// Variance and standard deviation, with the mean as an optional second output.
#include "lib/math.glsl"
#include "lib/moments.glsl"

T finish(Accumulator total, T divisor) {
  real squares = total[SQUARES], unscale = 1;
#if SCALES > 1
  int s = !(squares < power_of_two(100)) ? 1 : squares < power_of_two(-70) ? 2 : 0;
  squares = s == 1 ? total[SQUARES + 1] : s == 2 ? total[SQUARES + 2] : squares;
  unscale = s == 1 ? SCALE[2] : s == 2 ? SCALE[1] : 1;
  unscale *= HEADROOM;
#endif
  real variance = is_finite(total[MEAN_HIGH]) ? divide(squares, divisor) : NAN;
#ifdef OP_std
  precise real result = square_root(variance) * unscale;
#else
  precise real result = variance * unscale * unscale;
#endif
  return result;
}

T mean_of(Accumulator total) { return total[MEAN_HIGH] * HEADROOM; }

T finish(Accumulator total, T divisor, out T mean) {
  mean = mean_of(total);
  return finish(total, divisor);
}
