// The elementary functions of complex numbers, with C's branch cuts. Each circular function is a
// hyperbolic one with the parts exchanged, so the signs of zeros carry over.

// A zero factor wins over an infinite or NaN one.
real vanishing_product(real a, real b) {
  return is_zero(a) || is_zero(b) ? copy_sign(0, from_bits(bits_of(a) ^ bits_of(b))) : a * b;
}

// (cosh(x) * weights.x, sinh(x) * weights.y), which may be finite where cosh(x) is not.
complex weighted_hyperbolic(real x, real2 weights) {
  bool large = absolute(x) > 2 * MANTISSA;
  real reduced = large ? x / 2 : x, again = large ? 2 * hyperbolic_cosine(reduced) : 1;
  if (is_infinite(x) && is_nan(weights.x)) return complex(INFINITY, NAN);
  return complex(vanishing_product(vanishing_product(hyperbolic_cosine(reduced), weights.x), again),
                 vanishing_product(vanishing_product(hyperbolic_sine(reduced), weights.y), again));
}

complex hyperbolic_cosine(complex z) { return weighted_hyperbolic(z.x, cos_and_sin(z.y)); }

complex hyperbolic_sine(complex z) {
  if (is_infinite(z.x) && !is_finite(z.y)) return complex(INFINITY, NAN);
  return weighted_hyperbolic(z.x, cos_and_sin(z.y).yx).yx;
}

complex hyperbolic_tangent(complex z) {
  real2 point = cos_and_sin(z.y);
  if (is_infinite(z.x) || (absolute(z.x) > MANTISSA && is_finite(z.y))) {
    real decay = exponential(-2 * absolute(z.x));
    return complex(copy_sign(1, z.x), vanishing_product(4 * point.x * point.y, decay));
  }
  real s = hyperbolic_sine(z.x), divisor = s * s + point.x * point.x;
  return complex(is_zero(z.x) ? z.x : divide(s * hyperbolic_cosine(z.x), divisor),
                 is_zero(z.y) ? z.y : divide(point.x * point.y, divisor));
}

complex cosine(complex z) { return hyperbolic_cosine(complex(negate(z.y), z.x)); }

complex sine(complex z) {
  if (is_infinite(z.y) && !is_finite(z.x)) return complex(NAN, INFINITY);
  return hyperbolic_sine(z.yx).yx;
}

complex tangent(complex z) { return hyperbolic_tangent(z.yx).yx; }

// Whether 1 vanishes beside z.
bool is_huge(complex z) {
  real limit = power_of_two(MANTISSA + 2);
  return either(absolute(z.x) > limit, absolute(z.y) > limit);
}

// The real parts of asin(z) and acos(z), and the imaginary part of asin(z). Kahan's products of
// roots do not cancel.
struct Arcs { real of_sine, of_cosine, imaginary; };

Arcs arcs_of(complex z) {
  complex p = square_root(complex(1 - z.x, negate(z.y))), q = square_root(complex(1 + z.x, z.y));
  bool huge = is_huge(z);
  real across = huge ? absolute(z.y) : p.x * q.x - p.y * q.y;
  real height = huge ? logarithm(z).x + LN2 : area_sine(p.x * q.y - p.y * q.x);
  if (is_zero(z.x)) return Arcs(z.x, PI / 2, area_sine(z.y));
  return Arcs(angle_of(z.x, across), huge ? angle_of(across, z.x) : 2 * angle_of(p.x, q.x),
              copy_sign(height, z.y));
}

complex arc_sine(complex z) {
  Arcs arcs = arcs_of(z);
  return complex(arcs.of_sine, arcs.imaginary);
}

complex arc_cosine(complex z) {
  Arcs arcs = arcs_of(z);
  return complex(arcs.of_cosine, negate(arcs.imaginary));
}

complex area_sine(complex z) { return arc_sine(z.yx).yx; }

complex area_cosine(complex z) {
  complex arc = arc_cosine(z);
  return complex(absolute(arc.y), copy_sign(arc.x, z.y));
}

complex area_tangent(complex z) {
  if (is_huge(z) && (is_infinite(z.x) || is_infinite(z.y) || !is_nan(z))) {
    real modulus = absolute(z);
    real inverse = is_finite(modulus) ? divide(divide(z.x, modulus), modulus) : 0;
    return complex(copy_sign(inverse, z.x), is_nan(z.y) ? NAN : copy_sign(PI / 2, z.y));
  }
  real a = absolute(z.x), distance = hypotenuse(1 - a, z.y);
  // Beside the pole, the square of the distance to it may underflow.
  real across = distance < real(0.25)
                    ? (logarithm(hypotenuse(1 + a, z.y)) - logarithm(distance)) / 2
                    : log1p(divide(4 * a, (1 - a) * (1 - a) + z.y * z.y)) / 4;
  return complex(is_zero(z.x) ? z.x : copy_sign(across, z.x),
                 angle_of(2 * z.y, (1 - a) * (1 + a) - z.y * z.y) / 2);
}

complex arc_tangent(complex z) { return area_tangent(z.yx).yx; }

complex binary_exponential(complex z) { return exponential(z * LN2); }
complex binary_logarithm(complex z) { return logarithm(z) * LOG2_E; }
complex decimal_logarithm(complex z) { return logarithm(z) * LOG10_E; }

complex expm1(complex z) {
  real2 point = cos_and_sin(z.y);
  real half_sine = sine(z.y / 2);
  return complex(expm1(z.x) * point.x - 2 * half_sine * half_sine, exponential(z.x) * point.y);
}

complex log1p(complex z) {
  if (is_nan(z)) return complex(NAN);
  complex result = logarithm(complex(1 + z.x, z.y));
  if (absolute(z) < real(0.5)) result.x = log1p(z.x * (2 + z.x) + z.y * z.y) / 2;
  return result;
}

complex logistic(complex z) {
  complex falling = exponential(negate(z));
  bool overflows = is_infinite(falling.x) || is_infinite(falling.y);
  return overflows ? complex(0) : divide(complex(1, 0), complex(1, 0) + falling);
}
