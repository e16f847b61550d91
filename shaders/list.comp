// Applies `op` to every element of many loops. An item is one packet.
#include "lib/loop_table.glsl"
#include "function.glsl"

void work(uint first_item, uint items) {
#if LOCKSTEP
  [[unroll]] for (int member = 0; member < WORKGROUP; ++member) {
    locate_in_row(min(first_item + member, items - 1), member_offsets[member]);
  }
#endif
  uint item = first_item + gl_LocalInvocationID.x;
  if (item >= items) return;
  int offsets[WALKED];
  locate_in_row(item, offsets);
  LOAD_DATA(offsets);
  [[unroll]] for (int i = 0; i < PACKET; ++i) SET_OUTPUTS(i, op, DATA_INPUTS(i));
  STORE_OUTPUTS(offsets);
}

void main() {
  Place place = enter_row();
  uint share = WORKGROUP * args.run;
  uint end = min((place.group + 1) * share, place.items);
  [[dont_unroll]] for (uint first = place.group * share; first < end; first += WORKGROUP) {
    work(first, place.items);
  }
}
