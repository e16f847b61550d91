// A launch over the table of loops that csrc/kernels/loop_table.cpp writes. Each row has whole workgroups
// to itself, and its own origin for each operand.
#define ORIGINS_FROM_TABLE
#define ENGINE_ARGUMENTS \
  uint table_low;        \
  uint table_high;       \
  uint rows;             \
  uint run;              /* Items for one invocation. */ \
  int steps[WALKED];     /* The bytes from one item to the next. */
#include "lib/loop.glsl"

// A row's first word holds its first workgroup and its count of items. The origins follow.
uint64_t table_word(uint row, int word) {
  uint64_t table = packUint2x32(uvec2(args.table_low, args.table_high));
  return Word8(table + 8 * (row * (1 + WALKED) + word)).word;
}

struct Place {
  uint group;  // Within the row.
  uint items;
};

// Points the operands at this workgroup's row.
Place enter_row() {
  uint row = 0;
  for (uint leap = 1u << findMSB(args.rows); leap > 0; leap >>= 1) {
    uint next = min(row + leap, args.rows - 1);
    row = uint(table_word(next, 0)) <= GROUP ? next : row;
  }
  origins = push.origin;
  [[unroll]] for (int k = 0; k < WALKED; ++k) origins[k] = table_word(row, 1 + k);
  uvec2 header = unpackUint2x32(table_word(row, 0));
  return Place(GROUP - header.x, header.y);
}

void locate_in_row(uint item, out int offsets[WALKED]) {
  [[unroll]] for (int k = 0; k < WALKED; ++k) offsets[k] = int(item) * args.steps[k];
}
