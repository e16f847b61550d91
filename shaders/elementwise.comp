// Applies `op` to every element of a loop. An item is one packet.
#include "lib/loop.glsl"
#include "function.glsl"

void work(uint first_item) {
  locate_members(first_item);
  uint item = first_item + gl_LocalInvocationID.x;
  if (item >= args.items) return;
  int offsets[WALKED];
  locate(item, offsets);
  LOAD_DATA(offsets);
  [[unroll]] for (int i = 0; i < PACKET; ++i) SET_OUTPUTS(i, op, DATA_INPUTS(i));
  STORE_OUTPUTS(offsets);
}

void main() { FOR_EACH_TURN(first, args.items) work(first); }
