// What the strategies of the product engine share. csrc/kernels/product_tiles.cpp launches them.
//
// The depth, the rows, the columns and the batches are each a flat index into a few axes. A Spot
// holds a byte offset for each operand, and a place in the window of a convolution. Along every
// axis all five are linear, so the spot of an element is the sum of its indices' spots.
#define RESULT 0
#define LEFT 1
#define RIGHT 2
#define ADDEND 3
#define PLACE 4
#define Spot int[5]

#define DEPTH_RANK (RANKS & 15)
#define ROW_RANK (RANKS >> 4 & 15)
#define COLUMN_RANK (RANKS >> 8 & 15)
#define BATCH_RANK (RANKS >> 12)
#define STEP_AXIS 0  // The run of the depth that the direct strategy unrolls.
#define DEPTH_AXES 1, DEPTH_RANK
#define ROW_AXES 1 + DEPTH_RANK, ROW_RANK
#define COLUMN_AXES 1 + DEPTH_RANK + ROW_RANK, COLUMN_RANK
#define BATCH_AXES 1 + DEPTH_RANK + ROW_RANK + COLUMN_RANK, BATCH_RANK
#define AXIS_WORDS 7  // A size, its reciprocal and a Spot of strides.

#define ENGINE_ARGUMENTS \
  uint depth;            \
  uint tail;             \
  uint rows;             \
  uint columns;          \
  uint band;             \
  int start[5];          \
  int place_mirror;      \
  int place_guards;      \
  int axes[AXIS_WORDS * (1 + DEPTH_RANK + ROW_RANK + COLUMN_RANK + BATCH_RANK)];
#include "lib/loop.glsl"
#include "lib/accumulator.glsl"

#if SOFTWARE_DEVICE
// Lavapipe checks the bounds of each read of an argument. A copy keeps those out of the loops.
Arguments given;
void read_arguments() { given = args; }
#undef args
#define args given
#else
void read_arguments() {}
#endif

#define NOWHERE Spot(0, 0, 0, 0, 0)
#define STRIDE(axis, part) args.axes[AXIS_WORDS * (axis) + 2 + part]

Spot advance(Spot spot, int axis, uint count) {
  [[unroll]] for (int k = 0; k < 5; ++k) spot[k] += int(count) * STRIDE(axis, k);
  return spot;
}

Spot walk(Spot spot, int first, int rank, uint index) {
  [[unroll]] for (int axis = first; axis < first + rank; ++axis) {
    uint size = args.axes[AXIS_WORDS * axis];
    uint outer =
        axis + 1 < first + rank ? divide_by_size(index, size, args.axes[AXIS_WORDS * axis + 1]) : 0;
    spot = advance(spot, axis, index - outer * size);
    index = outer;
  }
  return spot;
}

// A place packs a bit field for each padded coordinate. The field's top bit is set from the lower
// edge on, and the same bit of the mirrored place up to the upper edge.
bool is_inside(int operand, int place) {
  return operand != WINDOWED ||
         (place & (args.place_mirror - place) & args.place_guards) == args.place_guards;
}

struct Tile {
  Spot batch;
  uint row;
  uint column;
};

// Tiles go down a band of rows before they move right, so that neighbours share their operands.
Tile tile_at(uint item, uint height, uint width) {
  uint down = (args.rows - 1) / height + 1;
  uint across = (args.columns - 1) / width + 1;
  uint batch = item / (down * across);
  item -= batch * down * across;
  uint top = item / (args.band * across) * args.band;
  item -= top * across;
  uint band = min(args.band, down - top);
  Spot start = Spot(0, args.start[LEFT], args.start[RIGHT], 0, args.start[PLACE]);
  return Tile(walk(start, BATCH_AXES, batch), (top + item % band) * height, item / band * width);
}

// A packet of neighbouring columns.
void give(Spot spot, T sums[PACKET]) {
  LOAD_SIDE(spot);
  [[unroll]] for (int i = 0; i < PACKET; ++i) GIVE(i, Accumulator(sums[i]));
  STORE_OUTPUTS(spot);
}

void give(Spot batch, uint row, uint column, T sums[PACKET]) {
  Spot spot = walk(walk(batch, COLUMN_AXES, column), ROW_AXES, row);
  if (row < args.rows && column < args.columns) give(spot, sums);
}
