// Orthogonal polynomials at x. A degree counts by its whole part, and gives 0 if that is negative
// or no int64.
#include "lib/math.glsl"

bool is_degree(real n) { return both(n > -1, n < power_of_two(63)); }

real negate_if_odd(real x, real n) { return (int64_t(n) & 1) != 0 ? -x : x; }

// Leaves p(n) in `p`, from p(0) = 1, p(1) = first, and `next`, which is p(k + 1) in terms of k, p
// and `before`. After an overflow the terms soon become NaN, which ends the loop. A trip takes
// several steps, since on lavapipe it costs more than they do.
#define RECUR(n, first, next)                                      \
  real degree = n, k = 1, before = 1, p = degree < 1 ? 1 : first;  \
  do {                                                             \
    [[unroll]] for (int taken = 0; taken < 4; ++taken, ++k) {      \
      precise real following = next;                               \
      before = p;                                                  \
      p = k + 1 <= degree ? following : p;                         \
    }                                                              \
  } while (both(k + 1 <= degree, !is_nan(p)));

// T(n) and U(n - 1) at x >= 0, from their forms in circular or hyperbolic functions.
real2 chebyshev_closed_forms(real x, real n) {
  if (x == 1) return real2(1, n);
  real height = square_root(absolute((1 - x) * (1 + x)));
  if (x < 1) return cos_and_sin(n * angle_of(height, x)) / real2(1, height);
  real growth = expm1(n * log1p(x - 1 + height));
  if (!is_finite(growth)) return real2(growth);
  real odd_part = (growth + growth / (growth + 1)) / 2;
  return real2(odd_part + 1 / (growth + 1), odd_part / height);
}

// The four kinds share their recurrence, and differ in p(1) = x + slope.
real chebyshev(real x, real n, real slope) {
  // Further out, the recurrence overflows before it runs long.
  bool is_closed = both(n >= 33, absolute(x) < real(1.125));
  RECUR(either(is_closed, !is_degree(n)) ? 0 : n, x + slope, (x + x) * p - before)
  [[dont_flatten]] if (is_closed) {
    real2 forms = chebyshev_closed_forms(absolute(x), trunc(n));
    p = forms.x + (is_finite(forms.y) ? (x < 0 ? -slope : slope) * forms.y : 0);
    p = x < 0 ? negate_if_odd(p, n) : p;
  }
  return is_degree(n) ? p : 0;
}

real chebyshev_t(real x, real n) { return chebyshev(x, n, 0); }
real chebyshev_u(real x, real n) { return chebyshev(x, n, x); }
real chebyshev_v(real x, real n) { return chebyshev(x, n, x - 1); }
real chebyshev_w(real x, real n) { return chebyshev(x, n, x + 1); }

// a * b - c, rounded once as on the CPU. Near a root, a second rounding would show.
real fused_difference(real a, real b, real c) {
  Pair product = exact_product(a, b);
  real fused = pair_sum(product, Pair(-c, 0)).x;
  return both(is_finite(fused), fused != 0) ? fused : product.x - c;
}

// H for a factor of 2, and He for 1.
real hermite(real x, real n, real factor) {
  if (!is_degree(n)) return 0;
  if (trunc(n) > BY_PRECISION(128, 512)) return NAN;  // The CPU's limit.
  RECUR(n, factor * x, fused_difference(factor * x, p, factor * k * before))
  return p;
}

#ifdef OP_chebyshev_t
T op(T x, T n) { return chebyshev_t(x, n); }
#endif

#ifdef OP_chebyshev_u
T op(T x, T n) { return chebyshev_u(x, n); }
#endif

#ifdef OP_chebyshev_v
T op(T x, T n) { return chebyshev_v(x, n); }
#endif

#ifdef OP_chebyshev_w
T op(T x, T n) { return chebyshev_w(x, n); }
#endif

#ifdef OP_shifted_chebyshev_t
T op(T x, T n) { return chebyshev_t(x + x - 1, n); }
#endif

#ifdef OP_shifted_chebyshev_u
T op(T x, T n) { return chebyshev_u(x + x - 1, n); }
#endif

#ifdef OP_shifted_chebyshev_v
T op(T x, T n) { return chebyshev_v(x + x - 1, n); }
#endif

#ifdef OP_shifted_chebyshev_w
T op(T x, T n) { return chebyshev_w(x + x - 1, n); }
#endif

#ifdef OP_hermite_h
T op(T x, T n) { return hermite(x, n, 2); }
#endif

#ifdef OP_hermite_he
T op(T x, T n) { return hermite(x, n, 1); }
#endif

#if defined(OP_laguerre) || defined(OP_legendre)
// These two take a step for each degree, and an invocation may not loop for long.
const real MAX_DEGREE = 32768;

real unless_cut_short(real p, real n) {
  if (trunc(n) <= MAX_DEGREE || is_nan(p)) return p;
  report_fault(BAD_VALUE);
  return NAN;
}
#endif

#ifdef OP_laguerre
T op(T x, T n) {
  if (!is_degree(n)) return 0;
  if (x == 0) return 1;
  RECUR(min(n, MAX_DEGREE), 1 - x, divide((k + k + (1 - x)) * p - k * before, k + 1))
  return unless_cut_short(p, n);
}
#endif

#ifdef OP_legendre
T op(T x, T n) {
  if (!is_degree(n)) return 0;
  if (absolute(x) == 1) return x > 0 ? 1 : negate_if_odd(1, n);
  RECUR(min(n, MAX_DEGREE), x, divide((k + k + 1) * x * p - k * before, k + 1))
  return unless_cut_short(p, n);
}
#endif
