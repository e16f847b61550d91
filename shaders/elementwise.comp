// Applies `op` to every element of a loop. An item is one packet.
#include "lib/loop.glsl"
#include "function.glsl"

void apply(uint item) {
  if (item >= args.items) return;
  int offsets[WALKED];
  locate(item, offsets);
  LOAD_DATA(offsets);
  [[unroll]] for (int i = 0; i < PACKET; ++i) SET_OUTPUTS(i, op, DATA_INPUTS(i));
  STORE_OUTPUTS(offsets);
}

void main() {
#if LOCKSTEP
  // So small a workgroup must take many items to be worth starting.
  uint end = min((GROUP + 1) * WORKGROUP * RUN, args.items);
  [[dont_unroll]] for (uint first = GROUP * WORKGROUP * RUN; first < end; first += WORKGROUP) {
    [[unroll]] for (int member = 0; member < WORKGROUP; ++member) {
      locate(min(first + member, args.items - 1), member_offsets[member]);
    }
    apply(first + gl_LocalInvocationID.x);
  }
#else
  apply(INVOCATION);
#endif
}
