// The edges of histograms, and the bins of their elements. An element outside gets the bin `spill`.
#include "lib/math.glsl"

#if defined(OP_histogram) || defined(OP_histc)
// Edge i of equal bins from the smallest element to the largest, as linspace would place it.
T op(T low, T high, int64_t i, int64_t bins, T margin) {
  if (!is_finite(low) || !is_finite(high)) report_fault(BAD_VALUE);
  if (is_equal(low, high)) {
#ifdef OP_histc
    // The margin is at least the gap to the next number on each side.
    T inward = absolute(low) - from_bits(max(magnitude_of(low), 1) - 1);
    T outward = from_bits(min(magnitude_of(low) + 1, INFINITY_BITS - 1)) - absolute(low);
    low -= max(margin, sign_bit(low) ? outward : inward);
    high += max(margin, sign_bit(high) ? inward : outward);
#else
    low -= margin;
    high += margin;
#endif
  }
  precise T step = divide(high - low, T(bins));
  precise T edge = i < (bins + 1) / 2 ? low + step * T(i) : high - step * T(bins - i);
  return i == 0 ? low : i == bins ? high : edge;
}
#endif

bool is_within(T x, T low, T high) { return both(is_less_equal(low, x), is_less_equal(x, high)); }

#ifdef OP_equal_bin
// Rounds at the CPU's steps, so that an element at an edge falls on the same side.
TYPE_0 op(T x, T low, T high, TYPE_0 bins) {
  precise T scaled = ROUND_TO_DTYPE(ROUND_TO_DTYPE(x - low) * ROUND_TO_DTYPE(T(bins)));
  precise T width = ROUND_TO_DTYPE(high - low);
  T place = ROUND_TO_DTYPE(divide(scaled, width));
  if (!both(is_finite(scaled), is_finite(width))) {
    precise T fraction = divide(x * T(0.5) - low * T(0.5), high * T(0.5) - low * T(0.5));
    place = fraction * T(bins);
  }
  return is_within(x, low, high) ? clamp(TYPE_0(place), TYPE_0(0), bins - 1) : bins;
}
#endif

#ifdef OP_next_bin
// Adds a dimension to the bin `outer` of the dimensions before. `passed` counts inner edges.
TYPE_0 op(T x, T low, T high, TYPE_0 passed, TYPE_0 outer, TYPE_0 bins, TYPE_0 spill) {
  return both(is_within(x, low, high), outer != spill) ? outer * bins + passed : spill;
}
#endif
