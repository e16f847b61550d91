// Solves a small triangular system in place. An item is one column of the right side. Operands 0
// and 1 are that column, and operand 2 is the matrix.
#define ENGINE_ARGUMENTS \
  int size;              \
  int column_step;       \
  int matrix_steps[2];   \
  uint is_upper;         \
  uint has_unit_diagonal;
#include "lib/loop.glsl"
#include "lib/math.glsl"

// Substitution starts from the row that has a single unknown.
int nth(int i) { return args.is_upper != 0 ? args.size - 1 - i : i; }

void main() {
  if (INVOCATION >= args.items) return;
  int offsets[WALKED];
  locate(INVOCATION, offsets);
  T solved[MOST_UNKNOWNS];
  for (int i = 0; i < args.size; ++i) {
    // Lavapipe runs a loop's body once more, with no lane active.
    int row = nth(min(i, args.size - 1));
    int start = offsets[2] + row * args.matrix_steps[0];
    T rest = LOAD_AT(1, offsets[1] + row * args.column_step);
    for (int j = 0; j < i; ++j) {
      int column = nth(min(j, args.size - 1));
      rest -= multiply(LOAD_AT(2, start + column * args.matrix_steps[1]), solved[j]);
    }
    T diagonal = LOAD_AT(2, start + row * args.matrix_steps[1]);
    if (args.has_unit_diagonal == 0) rest = divide(rest, diagonal);
    solved[i] = rest;
    STORE_AT(0, offsets[0] + row * args.column_step, rest);
  }
}
