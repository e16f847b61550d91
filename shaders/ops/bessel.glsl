// Bessel's and Airy's functions. Near zero each is a polynomial plus its singular part, and further
// out its asymptotic form times a polynomial.
#include "lib/math.glsl"
#include "lib/fits/bessel.glsl"

// cos and sin of an angle plus another, from those of each.
real2 turned(real2 a, real2 b) { return real2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

// (p + iq) exp(i (angle - pi/4)) / sqrt(pi), given the angle's cos and sin.
real2 wave(real2 phase, real p, real q) {
  return turned(phase, real2(p + q, q - p)) * INVERSE_SQRT_TWO_PI;
}

// J and Y of order n, for x >= 0.
real2 j_and_y(int n, real x) {
  if (x < 4) {
    real z = x * x, j = n == 0 ? j0_fit(z) : x * j1_fit(z);
    real singular = (j == 0 ? 0 : logarithm(x) * j) - (n == 0 ? 0 : divide(1, x));
    return real2(j, 2 / PI * singular + (n == 0 ? y0_fit(z) : x * y1_fit(z)));
  }
  real t = 1 / x;
  real2 h = wave(cos_and_sin(x), n == 0 ? hankel0_p_fit(t) : hankel1_p_fit(t),
                 t * (n == 0 ? hankel0_q_fit(t) : hankel1_q_fit(t)));
  return (n == 0 ? h : real2(h.y, -h.x)) * divide(real(1.4142135623730951lf), normal_root(x));
}

real bessel_y(int n, real x) {
  return is_zero(x) ? -INFINITY : sign_bit(x) ? NAN : j_and_y(n, x).y;
}

real i_near_zero(int n, real x) { return n == 0 ? i0_fit(x * x) : x * i1_fit(x * x); }

// I of order n, times exp(-|x|) if scaled.
real bessel_i(int n, real x, bool scaled) {
  real a = absolute(x), result;
  if (a < 8) {
    result = i_near_zero(n, a) * (scaled ? exponential(-a) : 1);
  } else {
    real root_of_growth = scaled ? 1 : exponential(a / 2);  // exp(a) overflows before I does.
    real tail = n == 0 ? i0_tail_fit(1 / a) : i1_tail_fit(1 / a);
    precise real grown = divide(tail, square_root(a)) * root_of_growth * root_of_growth;
    result = grown;
  }
  return n == 1 && x < 0 ? -result : result;
}

// K of order n, times exp(x) if scaled.
real bessel_k(int n, real x, bool scaled) {
  if (is_zero(x)) return INFINITY;
  if (x < 1) {
    real singular = logarithm(x) * i_near_zero(n, x);
    real result = n == 0 ? k0_fit(x * x) - singular : divide(1, x) + (x * k1_fit(x * x) + singular);
    return result * (scaled ? exponential(x) : 1);
  }
  real t = 1 / (x + 1), tail = n == 0 ? k0_tail_fit(t) : k1_tail_fit(t);
  return divide(tail, square_root(x)) * (scaled ? 1 : exponential(-x));
}

#ifdef OP_j0
T op(T x) { return j_and_y(0, absolute(x)).x; }
#endif

#ifdef OP_j1
T op(T x) { return j_and_y(1, absolute(x)).x * copy_sign(1, x); }
#endif

#ifdef OP_y0
T op(T x) { return bessel_y(0, x); }
#endif

#ifdef OP_y1
T op(T x) { return bessel_y(1, x); }
#endif

#ifdef OP_i0
T op(T x) { return bessel_i(0, x, false); }
#endif

#ifdef OP_i1
T op(T x) { return bessel_i(1, x, false); }
#endif

#ifdef OP_i0e
T op(T x) { return bessel_i(0, x, true); }
#endif

#ifdef OP_i1e
T op(T x) { return bessel_i(1, x, true); }
#endif

#ifdef OP_k0
T op(T x) { return bessel_k(0, x, false); }
#endif

#ifdef OP_k1
T op(T x) { return bessel_k(1, x, false); }
#endif

#ifdef OP_k0e
T op(T x) { return bessel_k(0, x, true); }
#endif

#ifdef OP_k1e
T op(T x) { return bessel_k(1, x, true); }
#endif

#ifdef OP_spherical_j0
T op(T x) { return is_infinite(x) ? 0 : is_tiny(x) ? 1 : divide(cos_and_sin(x).y, x); }
#endif

#ifdef OP_airy_ai
T op(T x) {
  if (!is_finite(x)) return NAN;
  if (x > -3 && x < 1) return airy_fit(x);
  if (x > 128) return 0;
  // z = 2/3 |x|^(3/2) becomes an exponent or an angle, so it needs more than the working precision.
  real a = absolute(x), root = normal_root(a);
  Pair z = pair_product(Pair(a, 0), Pair(root, residual(a, root, root) / (2 * root)));
  real third = z.x / 3;
  z = 2 * Pair(third, (residual(z.x, 3, third) + z.y) / 3);
  real t = 1 / z.x, fourth_root = normal_root(root);
  if (x > 0) return divide(airy_tail_fit(1 / (z.x + 1)), fourth_root) * exponential_of_pair(-z);
  real2 phase = turned(cos_and_sin(z.x), cos_and_sin(z.y));
  return divide(wave(phase, airy_p_fit(t), t * airy_q_fit(t)).x, fourth_root);
}
#endif

#ifdef OP_kaiser_window
// I0(beta r) / I0(beta), with r the height of a half circle. Scaled, neither part overflows.
T op(T position, T middle, T beta) {
  real offset = divide(position - middle, middle);
  real r = divide(square_root(absolute(position * (2 * middle - position))), middle);
  return divide(bessel_i(0, beta * r, true), bessel_i(0, beta, true)) *
         exponential(divide(-absolute(beta) * offset * offset, 1 + r));
}
#endif
