// Points on the unit circle, from angles that need no reduction. It builds on lib/math.glsl.

// The point at `quadrant` right angles plus r, which is at most about pi/4 in size.
real2 point_on_circle(uint quadrant, real r) {
  real z = r * r;
  HORNER(odd, SIN_SERIES, BY_PRECISION(4, 8), z);
  HORNER(even, COS_SERIES, BY_PRECISION(4, 7), z);
  real c = 1 - z * (real(0.5) - z * even), s = r + r * z * odd;
  real2 point = (quadrant & 1) != 0 ? real2(-s, c) : real2(c, s);
  return (quadrant & 2) != 0 ? -point : point;
}

// exp(-2 pi i k / n), for k < n < 2^31. Integers find the nearest axis, so the error is the same
// for any n.
real2 root_of_unity(uint k, uint n) {
  uint quadrant = uint(int(float(int(k)) * (4 / float(int(n))) + 0.5));
  return point_on_circle(-quadrant, real(int(quadrant * n - 4 * k)) * (PI / 2 / real(int(n))));
}
