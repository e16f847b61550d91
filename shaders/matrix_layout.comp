// Reports which elements of a cooperative matrix each invocation holds: first of a sum, then of a
// left factor. Each is named by its position, row by row.
#include "lib/loop.glsl"

const int AREA = MATRIX_M * MATRIX_N;
const int HELD = AREA / SUBGROUP_SIZE;
shared float positions[AREA];
shared Half half_positions[AREA];

#define REPORT(matrix, source, first)                                                  \
  coopMatLoad(matrix, source, 0, MATRIX_N, gl_CooperativeMatrixLayoutRowMajor);        \
  [[unroll]] for (int i = 0; i < HELD; ++i) {                                          \
    int position = matrix.length() == HELD ? int(float(matrix[i])) : -1;               \
    STORE_AT(0, 4 * (first + int(gl_SubgroupInvocationID) * HELD + i), position);      \
  }

void main() {
  for (uint i = gl_SubgroupInvocationID; i < AREA; i += SUBGROUP_SIZE) {
    positions[i] = float(i);
    half_positions[i] = Half(float(i));
  }
  barrier();
  SumMatrix sums;
  LeftMatrix factors;
  REPORT(sums, positions, 0)
  REPORT(factors, half_positions, AREA)
}
