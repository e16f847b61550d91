// Operand 0 = the table's elements at the indices. An item is a packet that shares its indices.
#define TABLE_SLOT 1
#include "lib/table.glsl"

void main() {
  uint item = INVOCATION;
  if (item >= args.items) return;
  int offsets[WALKED];
  locate(item, offsets);
  LOAD_SIDE(offsets);
  int further = displacement(0);
  if (further < 0) return;
  load_table(offsets[1] + further);
  value_0 = table;
  STORE_OUTPUTS(offsets);
}
