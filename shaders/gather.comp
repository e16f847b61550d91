// Operand 0 = the table's elements at the indices. An item is one packet.
#define TABLE_SLOT 1
#include "lib/table.glsl"

#if TABLE_WORD == 0
// No element can be skipped here. One whose index is invalid gets the value at index 0.
void load_each(int offsets[WALKED], bool keep) {
  LOAD_SIDE(offsets);
  [[unroll]] for (int i = 0; i < PACKET; ++i) {
    int offset = offsets[1] + i * args.packet_strides[1] + max(displacement(i), 0);
    T element = DECODE_T(LOAD_RAW(TABLE_SIZE, 1, offset));
    if (keep) value_0[i] = element;
  }
}
#endif

void work(uint first_item) {
#if LOCKSTEP
  [[unroll]] for (int member = 0; member < WORKGROUP; ++member) {
    locate(min(first_item + member, args.items - 1), member_offsets[member]);
  }
#endif
  uint item = first_item + gl_LocalInvocationID.x;
  if (item >= args.items) return;
  int offsets[WALKED];
  locate(item, offsets);
#if TABLE_WORD > 0
  if (!displace(offsets)) return;
  load_table(offsets[1]);
  value_0 = table;
#elif LOCKSTEP
  [[unroll]] for (int member = 0; member < WORKGROUP; ++member) {
    load_each(member_offsets[member], member == 0 || member == gl_LocalInvocationID.x);
  }
#else
  load_each(offsets, true);
#endif
  STORE_OUTPUTS(offsets);
}

void main() {
  FOR_EACH_TURN(first, args.items) work(first);
  report_invalid_index(args.fault);
}
