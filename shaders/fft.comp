// One pass of an FFT. An item is one packet: the points of a butterfly, which stay in registers.
#include "lib/loop.glsl"
#include "function.glsl"

void work(uint first_item) {
  locate_members(first_item);
  uint item = first_item + gl_LocalInvocationID.x;
  if (item >= args.items) return;
  int offsets[WALKED];
  locate(item, offsets);
  LOAD_DATA(offsets);
  LOAD_SIDE(offsets);
  [[unroll]] for (int i = 0; i < PACKET; ++i) value_0[i] = T(DATA_INPUTS(i));
  value_0 = op(value_0, SIDE_INPUTS(0));
  STORE_OUTPUTS(offsets);
}

void main() { FOR_EACH_TURN(first, args.items) work(first); }
