// One pass of the reductions of many loops. An invocation folds a run of elements into one state.
// The runs of a row interleave, so that neighbouring invocations read neighbouring elements.
#include "lib/loop_table.glsl"
#include "lib/accumulator.glsl"

void main() {
  Place place = enter_row();
  uint states = (place.items - 1) / args.run + 1;
  uint own = place.group * WORKGROUP + gl_LocalInvocationID.x;
  if (own >= states) return;
  int offsets[WALKED];
  Accumulator total = identity();
  for (uint item = own; item < place.items; item += states) {
    locate_in_row(item, offsets);
    LOAD_DATA(offsets);
    total = merge(total, TAKE(0));
  }
  locate_in_row(own, offsets);
  LOAD_SIDE(offsets);
  GIVE(0, total);
  STORE_OUTPUTS(offsets);
}
