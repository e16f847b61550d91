// One pass of a scan. An invocation walks one run of the inner dimension, starting from the state
// that the runs before it leave. States for a later pass leave out their own element.
#include "lib/loop.glsl"
#include "lib/accumulator.glsl"

void main() {
  uint item = INVOCATION;
  if (item >= args.items) return;
  int offsets[WALKED];
  locate(item, offsets);
  LOAD_SIDE(offsets);
#if CARRIES
  LOAD_OWN(offsets);
  Accumulator state = Accumulator(OWN_INPUTS(0));
#else
  Accumulator state = identity();
#endif
  for (uint position = 0; position < args.dimensions[0].size; ++position) {
    int inner[WALKED] = offsets;
    WALK(0, 1, position, inner)
    LOAD_DATA(inner);
    [[unroll]] for (int i = 0; i < PACKET; ++i) {
      Accumulator before = state;
      state = merge(state, TAKE(i));
#if WRITES_PARTS
      GIVE(i, before);
#else
      GIVE(i, state);
#endif
    }
    STORE_OUTPUTS(inner);
  }
}
