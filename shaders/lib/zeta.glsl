// Hurwitz's zeta function, the sum of (q + k)^-s over k >= 0. Include it after lib/gamma.glsl.

// The first two cases spare trigamma the cost of power().
real inverse_power(real base, real s) {
  if (s == 1) return divide(1, base);
  if (s == 2) return divide(1, base * base);
  return power(base, -s);
}

// The first terms one by one, then the rest by the Euler-Maclaurin formula. As many terms of each
// kind keep the error below the rounding for every s and q.
real zeta_of_positive(real s, real q) {
  const int TERMS = BERNOULLI_SERIES.length();
  real w = q + TERMS, inverse = 1 / w, corrections = 0;
  [[unroll]] for (int k = TERMS - 1; k >= 0; --k) {
    real ratio = (s + (2 * k + 1)) * inverse;
    corrections = BERNOULLI_SERIES[k] + corrections * ratio * (ratio + inverse);
  }
  real last = inverse_power(w, s - 1);
  real sum = last * (divide(1, s - 1) + inverse * (real(0.5) + s * inverse * corrections));
  if (last == 0) sum = 0;
  for (int k = TERMS - 1; k >= 0; --k) sum += inverse_power(k == 0 ? q : q + k, s);
  return sum;
}

real zeta(real s, real q) {
  if (s == 1) return INFINITY;
  if (s < 1) return NAN;
  bool positive = is_less(0, q);
  if (!positive && is_equal(q, round_down(q))) return INFINITY;
  if (!is_finite(q) || (!positive && s != floor(s))) return NAN;
  if (positive) return zeta_of_positive(s, q);
  // The terms with negative bases are the difference of two more such sums.
  real mirror = floor(s / 2) == s / 2 ? 1 : -1, sum = 0;
  [[dont_unroll]] for (int part = 0; part < 3; ++part) {
    real start = part == 0 ? q - round_down(q) : part == 1 ? round_up(q) - q : 1 - q;
    sum += (part == 0 ? 1 : part == 1 ? mirror : -mirror) * zeta_of_positive(s, start);
  }
  return sum;
}
