// Distances between points. Their functions bear the names of the norms that they take.
#include "ops/norms.glsl"

#if defined(OP_pack_pairs) || defined(OP_unpack_pairs)
// A block's row i meets the points after i. PAIRS lists those meetings, row by row.
void op(int row, int column, int points) {
  bool listed = column > row;
  int64_t place = int64_t(row) * (2 * points - row - 1) / 2 + (column - row - 1);
#ifdef OP_pack_pairs
  if (listed) PUT(PAIRS, place, AT(BLOCK, 0));
#else
  PUT(BLOCK, 0, listed ? AT(PAIRS, place) : 0);
#endif
}

#elif defined(OP_slope_one) || defined(OP_slope_two) || defined(OP_slope_largest) || defined(OP_slope_any)
#include "lib/total.glsl"

// How a distance changes with one coordinate of its first point.
Accumulator lift(T x, T y, T distance, T gradient, T order) {
  T gap = x - y, direction = T(gap > 0) - T(gap < 0);
#if defined(OP_slope_one)
  T slope = direction;
#elif defined(OP_slope_two)
  T slope = distance == 0 ? 0 : divide(gap, distance);
#elif defined(OP_slope_largest)
  T slope = absolute(gap) == distance ? direction : 0;
#else
  T slope = either(distance == 0, gap == 0) ? 0 : direction * power(divide(absolute(gap), distance), order - 1);
#endif
  return Accumulator(slope * gradient);
}

#else
Accumulator lift(T x, T y, T order) { return lift(x - y, order); }
#endif
