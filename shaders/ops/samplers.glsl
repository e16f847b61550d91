// Distributions that are sampled by rejection. The tests of acceptance are written in deviations
// from the mean, so that float32 serves for large parameters too.
#include "lib/random.glsl"
#include "lib/log_remainder.glsl"

#define SMALLEST_NORMAL from_bits(MIN_NORMAL_BITS)

#if defined(OP_poisson) || defined(OP_binomial)
// Below this mean, inversion is quick and Hörmann's hats do not hold.
const real SMALL_MEAN = 10;

// Inverts the distribution with P(0) = first and P(k + 1) / P(k) = (a - b k) / (k + 1).
real count_by_inversion(Draw, real first, real a, real b) {
  real k;
  for (int attempt = 0; attempt < ATTEMPTS; ++attempt) {
    real rest = open_unit(attempt_words(DRAW, attempt)[0]) - first, probability = first;
    for (k = 0; both(rest > 0, probability > rest * power_of_two(-MANTISSA)); ++k) {
      probability *= (a - b * k) / (k + 1);
      rest -= probability;
    }
    // Otherwise the rounded probabilities fell short of the variate.
    if (!(rest > 0)) break;
  }
  return k;
}

// The logarithm of the Poisson probability of k = mean + deviation, in Loader's saddle point form.
real log_poisson(real mean, real k, real deviation) {
  real t = deviation / mean, z = 1 / (k * k);
  real stirling = k == 1   ? real(0.08106146679532726lf)
                  : k == 2 ? real(0.04134069595540929lf)
                           : (real(1 / 12.lf) - z * (real(1 / 360.lf) - z / 1260)) / k;
  real general = k * log_remainder(t, k / mean) + deviation * t + logarithm(2 * PI * k) / 2;
  return k == 0 ? -mean : -(general + stirling);
}

// Transformed rejection with a squeeze (Hörmann, 1993), whose candidate is the mean plus
// `shift` + (2a / (1/2 - |u|) + b) u, rounded down.
struct Hat {
  real a;
  real b;
  real shift;
  real squeeze;
  real log_height;
};

real log_density(real mean, real k, real deviation);

real count_by_rejection(Draw, real mean, real most, Hat hat) {
  real whole = floor(mean), k;
  precise real fraction = mean - whole;
  for (int attempt = 0; attempt < ATTEMPTS; ++attempt) {
    Word words[4] = attempt_words(DRAW, attempt);
    real edge = half_open_unit(words[0]), v = open_unit(words[1]);
    real u = SignedBits(words[0]) < 0 ? edge - real(0.5) : real(0.5) - edge;
    real steps = floor((2 * hat.a / edge + hat.b) * u + (fraction + hat.shift));
    k = whole + steps;
    if (both(edge >= real(0.07), v <= hat.squeeze)) break;
    real log_hat = hat.log_height + logarithm(v / (hat.a / (edge * edge) + hat.b));
    if (both(both(k >= 0, k <= most), log_hat <= log_density(mean, k, steps - fraction))) break;
  }
  return k;
}
#endif

#ifdef OP_poisson
real log_density(real mean, real k, real deviation) { return log_poisson(mean, k, deviation); }

T op(Draw, T mean) {
  if (!(mean >= 0)) report_fault(BAD_VALUE);
  if (!both(mean > 0, is_finite(mean))) return absolute(mean);
  if (mean < SMALL_MEAN) return count_by_inversion(DRAW, exponential(-mean), mean, 0);
  real b = real(0.931) + real(2.53) * sqrt(mean);
  return count_by_rejection(
      DRAW, mean, INFINITY,
      Hat(real(0.02483) * b - real(0.059), b, real(0.43), real(0.9277) - real(3.6224) / (b - 2),
          logarithm(real(1.1239) + real(1.1328) / (b - real(3.4)))));
}
#endif

#ifdef OP_binomial
real trials;

// Up to a constant, successes and failures are two Poisson counts.
real log_density(real mean, real k, real deviation) {
  return log_poisson(mean, k, deviation) + log_poisson(trials - mean, trials - k, -deviation);
}

// For p up to 1/2.
real successes(Draw, real p) {
  real mean = trials * p, odds = p / (1 - p);
  if (mean < SMALL_MEAN) {
    real none = exponential(trials * log1p(-p));
    return min(count_by_inversion(DRAW, none, trials * odds, odds), trials);
  }
  real deviation = sqrt(mean * (1 - p)), b = real(1.15) + real(2.53) * deviation;
  real mode = floor(mean + p);
  real log_height =
      logarithm((real(2.83) + real(5.1) / b) * deviation) + log_density(mean, mode, mode - mean);
  return count_by_rejection(DRAW, mean, trials,
                            Hat(real(0.0248) * b + real(0.01) * p - real(0.0873), b, real(0.5),
                                real(0.92) - real(4.2) / b, log_height));
}

T op(Draw, T count, T p) {
  if (either(count <= 0, p <= 0)) return 0;
  if (p >= 1) return count;
  if (!both(is_finite(count), is_finite(p))) return count + p;
  trials = floor(count);
  real rarer = successes(DRAW, min(p, 1 - p));
  return p > real(0.5) ? count - rarer : rarer;
}
#endif

#if defined(OP_gamma) || defined(OP_log_gamma)
// Marsaglia and Tsang's method (2000). The variate is the result times exp(log_factor), which
// stays apart because it underflows for a small shape.
real gamma_variate(Draw, real shape, out real log_factor) {
  real d = shape + (shape < 1 ? real(2 / 3.lf) : real(-1 / 3.lf)), c = inversesqrt(d) / 3, v;
  for (int attempt = 0; attempt < ATTEMPTS; ++attempt) {
    Word words[4] = attempt_words(DRAW, attempt);
    real x = normal_pair(words[0], words[1]).x, y = c * x;
    v = (1 + y) * (1 + y) * (1 + y);
    log_factor = shape < 1 ? -standard_exponential(words[3]) / shape : 0;
    real log_ratio = x * x / 2 + d * log_remainder(y * (3 + y * (3 + y)), v);
    if (both(v > 0, !(-standard_exponential(words[2]) > log_ratio))) break;
  }
  return d * v;
}
#endif

#ifdef OP_gamma
T op(Draw, T shape) {
  real log_factor, variate = gamma_variate(DRAW, shape, log_factor);
  variate *= exponential(log_factor);
  return variate > SMALLEST_NORMAL ? variate : SMALLEST_NORMAL;
}
#endif

// Never -inf, so that a row's largest can be subtracted.
#ifdef OP_log_gamma
T op(Draw, T shape) {
  real log_factor, variate = gamma_variate(DRAW, shape, log_factor);
  real result = logarithm(variate) + log_factor;
  return is_finite(result) ? result : -power_of_two(BIAS);
}
#endif

// No draw: a gamma variate's share of its row, kept inside the simplex.
#ifdef OP_dirichlet
T op(T variate, T total) { return clamp(divide(variate, total), SMALLEST_NORMAL, BELOW_ONE); }
#endif
