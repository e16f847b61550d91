// A binary search of a row of operand 1 for each value. `op` says whether a boundary lies before a
// value. A launch sees one stretch of the row. Where that is not all of it, only the searches
// that have got as far as `from` go on: see csrc/kernels/search.cpp.
#define ENGINE_ARGUMENTS \
  uint boundaries;       \
  int stride;
#include "lib/loop.glsl"
#include "function.glsl"

uint count_before(T value, int row) {
  uint low = 0, high = args.boundaries;
  while (low < high) {
    uint middle = (low + high) / 2;
    move_1(row + int(middle) * args.stride);
    bool before = op(value_1[0], value);
    low = before ? middle + 1 : low;
    high = before ? high : middle;
  }
  return low;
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
  value_0[0] = resume(count_before(DATA_INPUTS(0), offsets[1]), SIDE_INPUTS(0));
  STORE_OUTPUTS(offsets);
}
