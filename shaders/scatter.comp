// Combines operand 1 into the table's elements at the indices. An item is a packet, and
// walks the inner dimensions in order. ATOMICS is 0 where no two items meet, 1 for
// integer atomics, and 2 for a float's own.
#if ATOMICS == 2
#define FLOAT_ATOMICS
#endif
#define TABLE_SLOT 0
#include "lib/table.glsl"
#include "lib/combine.glsl"
#if ATOMICS
#include "lib/atomic.glsl"
#endif

void update(int offsets[WALKED]) {
  int spans[PACKET / SPAN];
  find_spans(offsets, spans);
  LOAD_DATA(offsets);
  [[unroll]] for (int s = 0; s < PACKET / SPAN; ++s) {
    if (spans[s] >= 0) {
#if ATOMICS
      combine_atomically(spans[s], DATA_INPUTS(s));
#elif COMBINE == ASSIGN
      [[unroll]] for (int i = 0; i < SPAN; ++i) table[i] = DATA_INPUTS(s + i);
      store_table(spans[s]);
#else
      load_table(spans[s]);
      [[unroll]] for (int i = 0; i < SPAN; ++i) {
        table[i] = ROUND_TO_DTYPE(combine(table[i], DATA_INPUTS(s + i)));
      }
      store_table(spans[s]);
#endif
    }
  }
}

void work(uint first_item) {
  locate_members(first_item);
  uint item = first_item + gl_LocalInvocationID.x;
  if (item >= args.items) return;
  int offsets[WALKED];
  locate(item, offsets);
#if INNER_RANK > 0
#if LOCKSTEP
  int member_starts[WORKGROUP][WALKED] = member_offsets;
#endif
  uint steps = 1;
  [[unroll]] for (int d = 0; d < INNER_RANK; ++d) steps *= args.dimensions[d].size;
  for (uint position = 0; position < steps; ++position) {
#if LOCKSTEP
    member_offsets = member_starts;
    [[unroll]] for (int member = 0; member < WORKGROUP; ++member) {
      // Lavapipe runs the body once more with no member active, and still makes these loads.
      WALK(0, INNER_RANK, min(position, steps - 1), member_offsets[member])
    }
#endif
    int inner[WALKED] = offsets;
    WALK(0, INNER_RANK, position, inner)
    update(inner);
  }
#else
  update(offsets);
#endif
}

void main() {
  FOR_EACH_TURN(first, args.items) work(first);
  report_invalid_index(args.fault);
}
