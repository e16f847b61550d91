// Triangles and cross products.

#ifdef OP_triangle
T op(T x, TYPE_2 depth) {
  if (depth >= 0) return x;
  return DECODE_T(uvec4(0));
}
#endif

// The row and column of a lower triangle's element k, counted from its first row that has any. Rows
// grow from `shortest` elements by one, until `growing` of them are past. `step` is -1 where the
// triangle is an upper one, turned round.
#ifdef OP_triangle_indices
T op(T k, T shortest, T growing, T first_row, T first_column, T step, out T column) {
  T in_growing = growing * shortest + growing * (growing - 1) / 2;
  // The root of row^2 / 2 + b * row = k, which rounding leaves less than one row off.
  float b = float(shortest) - 0.5, twice = 2 * float(k);
  float root = twice / (sqrt(b * b + twice) + b);
#if REAL_BITS == 32
  // The last bit of this sum counts ones. Lavapipe casts lane by lane.
  precise float anchored = root + 8388608.0;
  T row = T(bits_of(anchored) & 0x7fffffu);
#else
  T row = T(root + 0.5);
#endif
  T start = row * shortest + (row * (row - 1) >> 1);
  bool is_past = start > k;
  row -= T(is_past);
  start -= is_past ? shortest + row : 0;
  [[dont_flatten]] if (k >= in_growing) {
    T longest = shortest + growing;
    row = growing + (k - in_growing) / longest;
    start = in_growing + (row - growing) * longest;
  }
  column = first_column + step * (k - start);
  return first_row + step * row;
}
#endif

#ifdef OP_cross
#include "lib/math.glsl"

// Both products round, so that parallel vectors give zero.
T determinant_of(T a, T b, T c, T d) {
  precise T first = multiply(a, d), second = multiply(b, c);
  precise T difference = ROUND_TO_DTYPE(first) - ROUND_TO_DTYPE(second);
  return difference;
}

T op(T a0, T a1, T a2, T b0, T b1, T b2, out T second, out T third) {
  second = determinant_of(a2, a0, b2, b0);
  third = determinant_of(a0, a1, b0, b1);
  return determinant_of(a1, a2, b1, b2);
}
#endif
