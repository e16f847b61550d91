// A product whose operands go straight from memory to registers: for few rows, for depthwise
// convolutions, and for everything on a software device.
//
// An invocation holds ROWS by COLUMNS sums and takes STEP elements of the depth at a time. TEAM
// invocations share the depth. Where LEFT_VARIES, the left operand has columns too, and one row.
// A word holds several columns, or several elements of a step where RIGHT_ALONG_DEPTH.
//
// Where the rows slide, as a depthwise convolution's do, they share the left operand instead of the
// right one. Row r and element j of a step meet in the right operand's r * PER_ROW + j * PER_STEP.
#include "lib/product.glsl"

#define PER_ROW (SLIDE & 3)
#define PER_STEP (SLIDE >> 2)
#define SLIDES (PER_ROW != 0)
#define SPAN(count) ((ROWS - 1) * PER_ROW + (count - 1) * PER_STEP + 1)

#define LANES (WORKGROUP / TEAM)
#define SIDE_RUN (RIGHT_ALONG_DEPTH != 0 ? 1 : RIGHT_WORD / ELEMENT_SIZE)

// Neighbouring invocations take neighbouring words of the right operand.
#define ID gl_LocalInvocationID.x
#define LANE (RIGHT_ALONG_DEPTH != 0 ? ID / TEAM : ID % LANES)
#define MEMBER (RIGHT_ALONG_DEPTH != 0 ? ID % TEAM : ID / LANES)

uint column_of(uint lane, uint c) { return (c / SIDE_RUN * LANES + lane) * SIDE_RUN + c % SIDE_RUN; }

Spot column_spot(Tile tile, uint lane, int c) {
  uint word = min(tile.column + column_of(lane, c - c % SIDE_RUN), args.columns - SIDE_RUN);
  return walk(tile.batch, COLUMN_AXES, word + c % SIDE_RUN);
}

// Whether element j of a step is inside the window, and an offset that is safe to load even if not.
bool is_inside(int operand, Spot line, Spot step, int j) {
  return is_inside(operand, line[PLACE] + step[PLACE] + WINDOW_MOVES * j * STRIDE(STEP_AXIS, PLACE));
}

OFFSET offset_of(int operand, Spot line, Spot step, int j) {
  int first = line[operand] + step[operand];
  int further = j * STRIDE(STEP_AXIS, operand);
  bool inside = is_inside(operand, line, step, j);
  return operand == WINDOWED && WINDOW_MOVES != 0 ? OFFSET(inside ? first + further : 0)
                                                  : OFFSET(inside ? first : 0) + OFFSET(further);
}

// A row that spends a whole step in the padding keeps its sums, which is quicker than zeroing.
bool skips(int operand) { return operand == LEFT && WINDOW_MOVES == 0 && LEFT_VARIES == 0; }

#define DEFINE_READ(name, operand, size)                                      \
  uvec4 name(Spot line, Spot step, int j) {                                   \
    uvec4 word = LOAD_RAW(size, operand, offset_of(operand, line, step, j));  \
    return skips(operand) || is_inside(operand, line, step, j) ? word : uvec4(0); \
  }
DEFINE_READ(left_word, LEFT, LEFT_WORD)
DEFINE_READ(right_word, RIGHT, RIGHT_WORD)

Spot rows[ROWS];
Spot columns[COLUMNS];
T sums[ROWS][COLUMNS];

#if LOCKSTEP
// See lib/loop.glsl: the workgroup loads every lane's word, and each lane keeps its own.
Spot all_columns[LANES][COLUMNS];
#if RIGHT_WORD <= 4
#define Held uint
#else
#define Held PASTE(WORD_, RIGHT_WORD)
#endif
uvec4 column_word(int c, Spot step, int j) {
  Held own = Held(0);
  [[unroll]] for (int lane = 0; lane < LANES; ++lane) {
    Held word = Held(INPUT_WORD(RIGHT_WORD, RIGHT, offset_of(RIGHT, all_columns[lane][c], step, j)));
    own = lane == 0 || lane == ID ? word : own;
  }
  return PASTE(RAW_, RIGHT_WORD)(own);
}
#else
uvec4 column_word(int c, Spot step, int j) { return right_word(columns[c], step, j); }
#endif

// Drivers merge the loads of one word, since nothing is stored between them.
T right_at(int c, Spot step, int j) {
  int i = (RIGHT_ALONG_DEPTH != 0 ? j : c) % (RIGHT_WORD / ELEMENT_SIZE);
  uvec4 word = RIGHT_ALONG_DEPTH != 0 ? column_word(c, step, j - i) : column_word(c - i, step, j);
  return DECODE_T(RAW_ELEMENT(ELEMENT_SIZE, word, i));
}

T left_at(int r, int c, Spot step, int j) {
  int i = (LEFT_VARIES != 0 && RIGHT_ALONG_DEPTH == 0 ? c : j) % (LEFT_WORD / ELEMENT_SIZE);
  uvec4 word = LEFT_VARIES == 0         ? left_word(rows[SLIDES ? 0 : r], step, j - i)
               : RIGHT_ALONG_DEPTH != 0 ? left_word(columns[c], step, j - i)
                                        : left_word(columns[c - i], step, j);
  return DECODE_T(RAW_ELEMENT(ELEMENT_SIZE, word, i));
}

// Short of registers, LLVM takes all rows through one element of the step, and so spills every sum
// for each product. The test never holds, and only makes it finish these rows first.
void fence_after(int r) {
#if FENCED_ROWS > 0
  [[dont_flatten]] if ((r + 1) % FENCED_ROWS == 0 && args.band == ~uint(r)) {
    T witness = T(0);
    [[unroll]] for (int i = 0; i < FENCED_ROWS * COLUMNS; ++i) {
      witness += sums[max(r - i / COLUMNS, 0)][i % COLUMNS];
    }
    sums[0][0] = witness;
  }
#endif
}

void accumulate(Spot step, int count) {
  T right[COLUMNS][SPAN(STEP)];
  [[unroll]] for (int c = 0; c < COLUMNS; ++c) {
    [[unroll]] for (int j = 0; j < SPAN(count); ++j) right[c][j] = right_at(c, step, j);
  }
  [[unroll]] for (int r = 0; r < ROWS; ++r) {
    T row[COLUMNS] = sums[r];
    [[unroll]] for (int j = 0; j < count; ++j) {
      [[unroll]] for (int c = 0; c < COLUMNS; ++c) {
        row[c] = multiply_add(left_at(r, c, step, j), right[c][r * PER_ROW + j * PER_STEP], row[c]);
      }
    }
    bool counts = !skips(LEFT) || is_inside(LEFT, rows[r], step, 0);
    [[unroll]] for (int c = 0; c < COLUMNS; ++c) sums[r][c] = counts ? row[c] : sums[r][c];
    fence_after(r);
  }
}

// Sliding rows cannot be clamped one by one, so the last tile moves back as a whole.
uint row_of(Tile tile, int r) { return (SLIDES ? min(tile.row, args.rows - ROWS) : tile.row) + r; }

#if TEAM > 1
shared T shares[COLUMNS * LANES][TEAM + 1];

void give_row(Tile tile, int r) {
  barrier();
  [[unroll]] for (int c = 0; c < COLUMNS; ++c) shares[column_of(LANE, c)][MEMBER] = sums[r][c];
  barrier();
  for (uint column = ID; column < COLUMNS * LANES; column += WORKGROUP) {
    T sum = T(0);
    for (int member = 0; member < TEAM; ++member) sum += shares[column][member];
    if (row_of(tile, r) >= tile.row) give(tile.batch, row_of(tile, r), tile.column + column, T[](sum));
  }
}
#else
void give_row(Tile tile, int r) {
  [[unroll]] for (int c = 0; c < COLUMNS; ++c) {
    Spot spot;
    [[unroll]] for (int k = 0; k < 5; ++k) spot[k] = rows[r][k] + columns[c][k] - tile.batch[k];
    bool in_columns = tile.column + column_of(LANE, c) < args.columns;
    if (row_of(tile, r) >= tile.row && row_of(tile, r) < args.rows && in_columns) give(spot, T[](sums[r][c]));
  }
}
#endif

void work(uint item) {
  Tile tile = tile_at(min(item, args.items - 1), ROWS, COLUMNS * LANES);
  [[unroll]] for (int r = 0; r < ROWS; ++r) {
    rows[r] = walk(tile.batch, ROW_AXES, min(row_of(tile, r), args.rows - 1));
    [[unroll]] for (int c = 0; c < COLUMNS; ++c) sums[r][c] = T(0);
  }
  [[unroll]] for (int c = 0; c < COLUMNS; ++c) {
    columns[c] = column_spot(tile, LANE, c);
#if LOCKSTEP
    [[unroll]] for (int lane = 0; lane < LANES; ++lane) {
      all_columns[lane][c] = column_spot(tile, lane, c);
    }
#endif
  }
  Spot first = SLIDES ? walk(NOWHERE, ROW_AXES, row_of(tile, 0)) : NOWHERE;
  // Lavapipe runs the uniform loads of one more trip than a loop takes, so the indices are clamped.
  [[dont_unroll]] for (uint k = TEAM > 1 ? MEMBER : 0; k < args.depth; k += TEAM) {
    accumulate(walk(first, DEPTH_AXES, min(k, args.depth - 1)), STEP);
  }
#if RAGGED
  [[dont_unroll]] for (uint j = TEAM > 1 ? MEMBER : 0; j < args.tail; j += TEAM) {
    accumulate(advance(walk(NOWHERE, DEPTH_AXES, args.depth), STEP_AXIS, min(j, args.tail - 1)), 1);
  }
#endif
  [[unroll]] for (int r = 0; r < ROWS; ++r) give_row(tile, r);
}

void main() {
  read_arguments();
  if (GROUP >= args.items) return;
  FOR_EACH_TURN(first, args.items * WORKGROUP) work(first / WORKGROUP);
}
