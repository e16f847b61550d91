// Windows of TAPS weighted elements around a point between elements.
#define Weight real

struct Window {
  int first, last, origin;
  int elements[TAPS];  // Several may be the same. A negative one is left out.
  real weights[TAPS];
};

Weight weight_of(Window w, int element) {
  real weight = 0;
  [[unroll]] for (int j = 0; j < TAPS; ++j) weight += w.elements[j] == element ? w.weights[j] : 0;
  return weight;
}

// x * factor - 1/2, rounded once as the CPU's fused instruction does.
real from_center(real x, real factor) {
  Pair product = exact_product(x, factor);
  Pair sum = exact_sum(product.x, real(-0.5));
  precise real result = sum.x + (sum.y + product.y);
  return is_finite(product.x) ? result : product.x;
}

// The weight of tap j for a point t past the middle taps' first, and its derivative.
real2 tap_weight(int j, real t) {
#if TAPS == 1
  return real2(1, 0);
#elif TAPS == 2
  return j == 0 ? real2(1 - t, -1) : real2(t, 1);
#else
  const real A = -0.75;  // Keys's cubic.
  real x = j == 0 ? t + 1 : j == 1 ? t : j == 2 ? 1 - t : 2 - t;
  real2 near = real2(((A + 2) * x - (A + 3)) * x * x + 1, (3 * (A + 2) * x - 2 * (A + 3)) * x);
  real2 far = real2(((A * x - 5 * A) * x + 8 * A) * x - 4 * A, (3 * A * x - 10 * A) * x + 8 * A);
  return (j == 1 || j == 2 ? near : far) * real2(1, j < 2 ? 1 : -1);
#endif
}
