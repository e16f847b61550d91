// A binary search of a row of operand 1 for each value. `op` says whether a boundary lies before a
// value. A launch sees one stretch of the row. Where that is not all of it, only the searches
// that have got as far as `from` go on: see csrc/kernels/search.cpp.
#define ENGINE_ARGUMENTS \
  uint boundaries;       \
  int stride;
#include "lib/loop.glsl"
#include "function.glsl"

// A packet's values share their row, and their searches wait for memory together.
uint lows[PACKET], highs[PACKET];

void probe(int i, int row) {
  uint middle = (lows[i] + highs[i]) / 2;
  move_1(row + int(min(middle, args.boundaries - 1)) * args.stride);
  bool before = all(bvec2(op(value_1[0], DATA_INPUTS(i)), middle < highs[i]));
  lows[i] = before ? middle + 1 : lows[i];
  highs[i] = before ? highs[i] : middle;
}

TYPE_0 resume(uint passed, TYPE_0 so_far, TYPE_0 from, TYPE_0 first) {
  return so_far == from && passed > 0 ? first + TYPE_0(passed) : so_far;
}

void main() {
  uint item = INVOCATION;
  if (item >= args.items) return;
  int offsets[WALKED];
  locate(item, offsets);
  LOAD_DATA(offsets);
  LOAD_SIDE(offsets);
  [[unroll]] for (int i = 0; i < PACKET; ++i) {
    lows[i] = 0;
    highs[i] = args.boundaries;
  }
  uint longest = args.boundaries;
  do {
    [[unroll]] for (int i = 0; i < PACKET; ++i) probe(i, offsets[1]);
  } while ((longest /= 2) > 0);
  [[unroll]] for (int i = 0; i < PACKET; ++i) value_0[i] = resume(lows[i], SIDE_INPUTS(i));
  STORE_OUTPUTS(offsets);
}
