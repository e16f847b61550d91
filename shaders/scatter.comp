// Combines operand 1 into the table's elements at the indices. An item is a packet that shares its
// indices, and walks the inner dimensions in order. ATOMICS is 0 where no two items meet, 1 for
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
  LOAD_SIDE(offsets);
  int further = displacement(0);
  if (further < 0) return;
  int offset = offsets[0] + further;
  LOAD_DATA(offsets);
#if ATOMICS
  combine_atomically(offset, DATA_INPUTS(0));
#elif COMBINE == ASSIGN
  [[unroll]] for (int i = 0; i < PACKET; ++i) table[i] = DATA_INPUTS(i);
  store_table(offset);
#else
  load_table(offset);
  [[unroll]] for (int i = 0; i < PACKET; ++i) {
    table[i] = ROUND_TO_DTYPE(combine(table[i], DATA_INPUTS(i)));
  }
  store_table(offset);
#endif
}

void main() {
  uint item = INVOCATION;
  if (item >= args.items) return;
  int offsets[WALKED];
  locate(item, offsets);
#if INNER_RANK > 0
  uint steps = 1;
  [[unroll]] for (int d = 0; d < INNER_RANK; ++d) steps *= args.dimensions[d].size;
  for (uint position = 0; position < steps; ++position) {
    int inner[WALKED] = offsets;
    WALK(0, INNER_RANK, position, inner)
    update(inner);
  }
#else
  update(offsets);
#endif
}
