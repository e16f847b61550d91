// Operand 0 = the table's elements at the indices. An item is one packet.
#define TABLE_SLOT 1
#include "lib/table.glsl"

void work(uint first_item) {
  locate_members(first_item);
  uint item = first_item + gl_LocalInvocationID.x;
  if (item >= args.items) return;
  int offsets[WALKED];
  locate(item, offsets);
  int spans[PACKET / SPAN];
  find_spans(offsets, spans);
#if SPAN == PACKET
  if (spans[0] < 0) return;
#endif
  // One of several spans cannot be skipped. The host allows that only for an index at fault.
  [[unroll]] for (int s = 0; s < PACKET / SPAN; ++s) {
    load_table(max(spans[s], 0));
    [[unroll]] for (int i = 0; i < SPAN; ++i) value_0[s + i] = table[i];
  }
  STORE_OUTPUTS(offsets);
}

void main() {
  FOR_EACH_TURN(first, args.items) work(first);
  report_invalid_index(args.fault);
}
