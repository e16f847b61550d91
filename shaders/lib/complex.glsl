// Complex numbers, held as (real part, imaginary part).
#define complex real2

real absolute(complex z) { return hypotenuse(z.x, z.y); }
complex negate(complex z) { return complex(negate(z.x), negate(z.y)); }
complex conjugate(complex z) { return complex(z.x, negate(z.y)); }
bool is_nan(complex z) { return either(is_nan(z.x), is_nan(z.y)); }
bool is_zero(complex z) { return both(is_zero(z.x), is_zero(z.y)); }
bool is_equal(complex a, complex b) { return both(is_equal(a.x, b.x), is_equal(a.y, b.y)); }

complex multiply(complex a, complex b) {
  return complex(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

// Smith's method, which squares nothing and so overflows only when the quotient does.
complex divide(complex a, complex b) {
  // Mesa 22 would know the divisor to be zero here, and leave the quotient undefined.
  if (is_zero(b)) return a * INFINITY;
  bool wide = absolute(b.x) >= absolute(b.y);
  real ratio = wide ? divide(b.y, b.x) : divide(b.x, b.y);
  real inverse = divide(real(1), wide ? b.x + b.y * ratio : b.y + b.x * ratio);
  return inverse * (wide ? complex(a.x + a.y * ratio, a.y - a.x * ratio)
                         : complex(a.x * ratio + a.y, a.y * ratio - a.x));
}

// A factor that brings the largest values down far enough for their modulus to be finite.
real headroom(complex z) {
  return max(magnitude_of(z.x), magnitude_of(z.y)) >> MANTISSA >= 2 * BIAS - 2 ? real(0.25) : 1;
}

complex square_root(complex z) {
  if (is_infinite(z.y)) return complex(INFINITY, z.y);
  if (is_zero(z)) return complex(0, z.y);
  real room = headroom(z);
  real larger = square_root((absolute(z.x) * room + absolute(z * room)) * real(0.5));
  larger *= room == 1 ? 1 : 2;
  real smaller = divide(absolute(z.y), 2 * larger);
  return sign_bit(z.x) ? complex(smaller, copy_sign(larger, z.y))
                       : complex(larger, copy_sign(smaller, z.y));
}

complex exponential(complex z) {
  if (is_zero(z.y)) return complex(exponential(z.x), z.y);
  if (is_infinite(z.x) && !is_finite(z.y)) {
    return sign_bit(z.x) ? complex(0, copy_sign(0, z.y)) : complex(z.x, NAN);
  }
  // The modulus may overflow where the parts do not, so a large one is applied in two halves.
  bool large = z.x > real(BIAS) * LN2_HIGH;
  real modulus = exponential(large ? z.x * real(0.5) : z.x);
  precise complex result = cos_and_sin(z.y) * modulus * (large ? modulus : 1);
  return result;
}

complex logarithm(complex z) {
  real room = headroom(z);
  real modulus = logarithm(absolute(z * room)) + (room == 1 ? 0 : 2 * (LN2_HIGH + LN2_LOW));
  if (absolute(modulus) < real(0.5)) {
    // Near the unit circle, the logarithm would magnify the rounding of the modulus.
    Pair square = pair_sum(exact_product(z.x, z.x), exact_product(z.y, z.y));
    modulus = log1p(pair_sum(square, Pair(-1, 0)).x) / 2;
  }
  return complex(modulus, angle_of(z.y, z.x));
}

complex power(complex base, complex exponent) {
  return exponential(multiply(exponent, logarithm(base)));
}
