// Copies operand 1 to operand 0, with one of the two displaced by the bytes that `op` computes from
// the side inputs. A negative displacement skips the element. A launch sees only one window of the
// displaced operand, and leaves the other elements to the launches for the other windows.
#define ENGINE_ARGUMENTS \
  uint window_low;       \
  uint window_high;      \
  uint window_size;
#include "lib/loop.glsl"
#include "function.glsl"

void main() {
  uint item = INVOCATION;
  if (item >= args.items) return;
  int offsets[WALKED];
  locate(item, offsets);
  LOAD_SIDE(offsets);
  uint64_t window = packUint2x32(uvec2(args.window_low, args.window_high));
  uint64_t displacement = uint64_t(op(SIDE_INPUTS(0))) - window;
  if (displacement >= args.window_size) return;
  offsets[DISPLACED] += int(displacement);
  LOAD_DATA(offsets);
  value_0[0] = value_1[0];
  STORE_OUTPUTS(offsets);
}
