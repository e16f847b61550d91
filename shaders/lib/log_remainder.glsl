// log(1 + t) - t, without the cancellation near 0. It builds on lib/math.glsl.

// log(1 + t) = s (2 + atanh_tail(s^2)), where s = t / (2 + t) and s^2 is below SERIES_REACH.
const real SERIES_REACH = real(0.03);
real atanh_tail(real z) {
  HORNER(tail, LOG_SERIES, BY_PRECISION(4, 10), z);
  return z * (real(2 / 3.lf) + z * tail);
}

// Near t = -1 the caller knows 1 + t better than t does.
real log_remainder(real t, real one_plus_t) {
  real s = t / (2 + t), z = s * s;
  return z < SERIES_REACH ? s * (atanh_tail(z) - t) : logarithm(one_plus_t) - t;
}
