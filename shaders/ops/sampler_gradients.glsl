// How a gamma or beta variate moves with its shape, at a fixed quantile. These are the
// approximations of Jankowiak and Obermeyer (2018), with the regions and fitted coefficients that
// PyTorch's CPU uses, since another fit would give other values. The saddle point forms are
// rearranged in ratios, so that float32 neither overflows nor cancels much.
#include "lib/math.glsl"
#include "lib/log_remainder.glsl"

// log(x) - 1 / 2x - digamma(x), from x = 10 on.
real digamma_tail(real x) {
  const real SERIES[] = {real(1 / 12.lf), real(-1 / 120.lf), real(1 / 252.lf), real(-1 / 240.lf),
                         real(1 / 132.lf), real(-691 / 32760.lf)};
  real z = 1 / (x * x);
  HORNER(sum, SERIES, BY_PRECISION(3, 6), z);
  return sum * z;
}

// digamma(to) - digamma(from), accurate where the two are close.
real digamma_rise(real from, real to) {
  real gap = to - from, sum = 0;
  for (int k = 0; k <= 10; ++k) sum += gap / (to + k) / (from + k) * (k < 10 ? 1 : real(0.5));
  return sum + log1p(gap / (from + 10)) + (digamma_tail(from + 10) - digamma_tail(to + 10));
}

real zero_if_nan(real x) { return is_nan(x) ? 0 : x; }

// Stirling's series for gamma(x), relative to its leading term.
real stirling_factor(real x) { return 1 + (1 + 1 / (24 * x)) / (12 * x); }

// Of term k in a series about x = 0. `level` holds digamma(shape + 1), which has no pole to cancel.
real series_weight(real shape, int k, real level) {
  return (level - k / (shape * (shape + k))) / (shape + k);
}

real cubic(real4 c, real x) { return c.x + x * (c.y + x * (c.z + x * c.w)); }

#ifdef OP_standard_gamma_grad
real near_zero(real shape, real x) {
  const real EULER = real(0.5772156649015329lf);
  real level = digamma_rise(1, shape + 1) - EULER - logarithm(x), term = 1, sum = 0;
  for (int k = 0; k <= 5; ++k) {
    sum += series_weight(shape, k, level) * term;
    term *= -x / (k + 1);
  }
  return zero_if_nan(x * exponential(x) * sum);
}

real saddle_point(real shape, real x) {
  real r = x / shape, t = (x - shape) / shape, e = 1 / shape;
  if (both(real(0.9f) * shape <= x, x <= real(1.1f) * shape)) {
    real curve = 1440 + r * (3600 - 720 * r) + e * (107 + r * (318 - 65 * r));
    return curve * (288 + e * (24 + e)) / 1244160;
  }
  real l = logarithm(r), h = -2 * log_remainder(t, r);
  real correction = (2 + t) / (2 * t * t) - abs(l) / (h * sqrt(h));
  return stirling_factor(shape) * r * (l / t + e * correction);
}

// Numerator and denominator, by powers of log(x / shape), then of log(shape).
const real4 FIT[2][3] = {
    {real4(0.16009398lf, -0.094634809lf, 0.025146376lf, -0.0030648343lf),
     real4(0.53487893lf, 0.1298071lf, 0.065735949lf, -0.0015649758lf),
     real4(0.040121004lf, -0.0065914022lf, -0.0026286047lf, -0.0013441777lf)},
    {real4(1.0lf, 0.32668115lf, 0.10406089lf, 0.0014179084lf),
     real4(0.16639465lf, 0.020070113lf, -0.0035938915lf, -0.00058392623lf),
     real4(0.017050642lf, -0.0021309326lf, 0.00085092367lf, -1.5247877e-07lf)}};

real fitted(real shape, real x) {
  real u = logarithm(x / shape), v = logarithm(shape), parts[2];
  [[unroll]] for (int k = 0; k < 2; ++k) {
    parts[k] = cubic(FIT[k][0] + u * (FIT[k][1] + u * FIT[k][2]), v);
  }
  return exponential(parts[0] / parts[1]);
}

T op(T shape, T x) {
  if (x < real(0.8f)) return near_zero(shape, x);
  if (shape > 8) return saddle_point(shape, x);
  return fitted(shape, x);
}
#endif

// For Beta(a, total - a), and divided by 1 - x.
#ifdef OP_dirichlet_grad
real near_zero(real x, real a, real total) {
  real b = total - a, level = -digamma_rise(a + 1, total) - logarithm(x), term = 1, sum = 0;
  for (int k = 0; k <= 10; ++k) {
    sum += series_weight(a, k, level) * term;
    term *= (k + 1 - b) * x / (k + 1);
  }
  return zero_if_nan(x * exponential(-b * log1p(-x)) * sum);
}

real near_one(real x, real a, real total) {
  real b = total - a, y = 1 - x, level = digamma_rise(a, total), sum = 0;
  real term = 1, slope = 0;  // The series' term, and its derivative by a.
  for (int k = 1; k <= 9; ++k) {
    sum += (slope + level * term) / (b + (k - 1));
    slope = (slope * (a - k) + term) * (-y / k);
    term *= (a - k) * (-y / k);
  }
  return zero_if_nan(exponential((1 - a) * logarithm(x)) * sum);
}

// log(1 + t) - t + t^2 / 2.
real cubic_remainder(real t, real one_plus_t) {
  real s = t / (2 + t), z = s * s;
  return z < SERIES_REACH ? s * (atanh_tail(z) + t * t / 2)
                          : logarithm(one_plus_t) + t * (t / 2 - 1);
}

real saddle_point(real x, real a, real total) {
  real b = total - a, p = a / total, q = b / total, e = 1 / total, y = 1 - x;
  real d = p < q ? x - p : q - y;
  if (abs(d) <= real(0.1lf) * sqrt(p * q / (total + 1))) {
    real r = b / a;
    real leading = 540 * (y * (2 / r + 3) + r * (1 + r * x));
    real next = cubic(real4(453 - 455 * x, 177 - 270 * x, 43 + 320 * x, 47 * x), r) - 88 * y / r;
    return (leading + next / b) * (12 * p + e) * (12 * q + e) / (12960 * (1 + 12 * total) * y);
  }
  // The poles at d = 0 cancel. Taking the leading terms out of both logarithms does that exactly.
  real t = d / p, rest = log_remainder(t, x / p), l = t < 1 ? t + rest : logarithm(x / p);
  real skew = p * cubic_remainder(t, x / p) + q * cubic_remainder(-d / q, y / q);
  real excess = expm1(log1p(rest / t) - real(1.5) * log1p(-2 * p * q * skew / (d * d)));
  real correction = (t * (1 - 3 * p) / 2 - q * excess) / (d * d);
  return stirling_factor(a) * stirling_factor(b) / stirling_factor(total) * x * e *
         (l / d + e * correction);
}

// Numerator and denominator, by powers of the u, v and w below.
const real4 FIT[2][3][3] = {
    {{real4(1.003668233lf, -0.01061107488lf, -0.0657888334lf, 0.01201642863lf),
      real4(0.6336835991lf, -0.3557432599lf, 0.05486251648lf, -0.001465281033lf),
      real4(-0.03276231906lf, 0.004474107445lf, 0.002429354597lf, -0.0001557569013lf)},
     {real4(0.221950385lf, -0.3187676331lf, 0.01799915743lf, 0.01074823814lf),
      real4(-0.2951249643lf, 0.06219954479lf, 0.01535556598lf, 0.001550077057lf),
      real4(0.02155310298lf, 0.004170831599lf, 0.001292462449lf, 6.976601077e-05lf)},
     {real4(-0.05980841433lf, 0.008441916499lf, 0.01085618172lf, 0.002319392565lf),
      real4(0.02911413504lf, 0.01400243777lf, -0.002721828457lf, 0.000751041181lf),
      real4(0.005900514878lf, -0.001936558688lf, -9.495446725e-06lf, 5.385558597e-05lf)}},
    {{real4(1.0lf, -0.02924021934lf, -0.04438342661lf, 0.007285809825lf),
      real4(0.6357567472lf, -0.3473456711lf, 0.05454656494lf, -0.002407477521lf),
      real4(-0.03301322327lf, 0.004845219414lf, 0.00231480583lf, -0.0002307248149lf)},
     {real4(0.5925320577lf, -0.1757678135lf, 0.01505928619lf, 0.000564515273lf),
      real4(0.1014815858lf, -0.06589186703lf, 0.01272886114lf, -0.0007316646956lf),
      real4(-0.007258481865lf, 0.001096195486lf, 0.0003934994223lf, -4.12701925e-05lf)},
     {real4(0.06469649321lf, -0.0236701437lf, 0.002902096474lf, -5.896963079e-05lf),
      real4(0.001925008108lf, -0.002869809258lf, 0.0008000589141lf, -6.063713228e-05lf),
      real4(-0.0003477407336lf, 6.959756487e-05lf, 1.097287507e-05lf, -1.650964693e-06lf)}}};

real fitted(real x, real a, real total) {
  real u = logarithm(x), v = logarithm(a) - u, w = logarithm(total) - v, parts[2];
  [[unroll]] for (int k = 0; k < 2; ++k) {
    real4 sum = real4(0);
    [[unroll]] for (int i = 2; i >= 0; --i) {
      sum = sum * u + FIT[k][i][0] + v * (FIT[k][i][1] + v * FIT[k][i][2]);
    }
    parts[k] = cubic(sum, w);
  }
  return parts[0] / parts[1] * x * digamma_rise(a, total) / (total - a);
}

T op(T x, T a, T total) {
  real spread = total * x * (1 - x);
  if (both(x <= real(0.5), spread < real(2.5))) return near_zero(x, a, total);
  if (both(x >= real(0.5), spread < real(0.75))) return near_one(x, a, total);
  if (both(a > 6, total - a > 6)) return saddle_point(x, a, total);
  return fitted(x, a, total);
}
#endif
