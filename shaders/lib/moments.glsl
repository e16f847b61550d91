// A fold to the count, the mean and the sum of squared deviations, in 4 or 6 parts. Chan's update
// keeps them stable, and the mean is a pair so that data far from zero loses nothing to rounding.
#define COUNT 0
#define MEAN_HIGH 1
#define MEAN_LOW 2
#define SQUARES 3  // The sum of squared deviations.

// The CPU squares float32 deviations in float64. To match its range, two more sums hold the squares
// of the deviations scaled down and scaled up.
#define SCALES (PARTS - SQUARES)
const real SCALE[3] = {1, real(1.0 / (1 << 25) / (1 << 25) / (1 << 30)),
                       real(1.0 * (1 << 25) * (1 << 25) * (1 << 30))};

// For the same reason the data is halved, so that no deviation overflows.
const real HEADROOM = SCALES > 1 ? 2 : 1;

Accumulator identity() {
  Accumulator none;
  [[unroll]] for (int p = 0; p < PARTS; ++p) none[p] = 0;
  return none;
}

Accumulator lift(T x) {
  Accumulator one = identity();
  one[COUNT] = 1;
  one[MEAN_HIGH] = x * (1 / HEADROOM);
  return one;
}

Accumulator merge(Accumulator a, Accumulator b) {
  Accumulator both_;
  both_[COUNT] = a[COUNT] + b[COUNT];
  real share = b[COUNT] / max(both_[COUNT], 1);
  precise real delta = (b[MEAN_HIGH] - a[MEAN_HIGH]) + (b[MEAN_LOW] - a[MEAN_LOW]);
  Pair mean = exact_ordered_sum(a[MEAN_HIGH], a[MEAN_LOW] + delta * share);
  both_[MEAN_HIGH] = mean.x;
  both_[MEAN_LOW] = a[COUNT] == 0 ? b[MEAN_LOW] : mean.y;
  real weight = a[COUNT] * share;
  [[unroll]] for (int s = 0; s < SCALES; ++s) {
    precise real scaled = delta * SCALE[s];
    precise real added = scaled * weight * scaled;
    both_[SQUARES + s] = a[SQUARES + s] + b[SQUARES + s] + (weight == 0 ? 0 : added);
  }
  return both_;
}
