// Applies `op` to every element of a loop. An invocation takes one packet.
#include "lib/loop.glsl"
#include "function.glsl"

void main() {
  uint item = INVOCATION;
  if (item >= args.items) return;
  int offsets[WALKED];
  locate(item, offsets);
  LOAD_DATA(offsets);
  [[unroll]] for (int i = 0; i < PACKET; ++i) SET_OUTPUTS(i, op, DATA_INPUTS(i));
  STORE_OUTPUTS(offsets);
}
