// One pass of a reduction. A team of invocations folds a stretch of the inner dimensions into one
// result, or into one partial result for the next pass. The order is fixed, and so are the bits.
#define ENGINE_ARGUMENTS \
  uint packets;          /* In the inner dimensions. */ \
  uint span;             /* How far from its first packet a team goes. */ \
  uint step;             /* Between the packets of one invocation. */ \
  uint team_shift;
#include "lib/loop.glsl"
#include "lib/accumulator.glsl"

// A packet lies either along the inner dimensions, or across as many results.
#if PACKET_IS_INNER
#define RESULTS 1
#define LANES (PACKET < 4 ? PACKET : 4)  // Independent chains hide the latency of merge().
#else
#define RESULTS PACKET
#define LANES PACKET
#endif

#if TEAMED
shared Part team_parts[PARTS][WORKGROUP];

// Leaves the team's total with its first member.
void merge_team(inout Accumulator own, uint member) {
  uint self = gl_LocalInvocationID.x;
  for (uint distance = (1u << args.team_shift) >> 1; distance > 0; distance >>= 1) {
    if (member >= distance && member < 2 * distance) {
      [[unroll]] for (int p = 0; p < PARTS; ++p) team_parts[p][self] = own[p];
    }
    barrier();
    if (member < distance) {
      Accumulator other;
      [[unroll]] for (int p = 0; p < PARTS; ++p) other[p] = team_parts[p][self + distance];
      own = merge(own, other);
    }
  }
}
#endif

uint first_position(int offsets[WALKED]) {
  LOAD_OWN(offsets);
  return uint(OWN_INPUTS(0));
}

void main() {
  uint item = INVOCATION >> args.team_shift;
  uint member = INVOCATION & ((1u << args.team_shift) - 1);
  bool has_work = item < args.items;
#if !TEAMED
  if (!has_work) return;
#endif
  int offsets[WALKED];
  locate(item, offsets);

  Accumulator lanes[LANES];
  [[unroll]] for (int i = 0; i < LANES; ++i) lanes[i] = identity();
#if LOCKSTEP
  int member_starts[WORKGROUP][WALKED];
  uint member_positions[WORKGROUP];
  [[unroll]] for (int m = 0; m < WORKGROUP; ++m) {
    locate(min((GROUP * WORKGROUP + m) >> args.team_shift, args.items - 1), member_starts[m]);
    member_positions[m] = first_position(member_starts[m]) + (m & ((1u << args.team_shift) - 1));
  }
  uint gone = 0;
#endif
  uint first = first_position(offsets);
  uint end = has_work ? min(first + args.span, args.packets) : 0;
  for (uint position = first + member; position < end; position += args.step) {
#if LOCKSTEP
    [[unroll]] for (int m = 0; m < WORKGROUP; ++m) {
      member_offsets[m] = member_starts[m];
      WALK(0, INNER_RANK, min(member_positions[m] + gone, args.packets - 1), member_offsets[m])
    }
    gone += args.step;
#endif
    int inner[WALKED] = offsets;
    WALK(0, INNER_RANK, position, inner)
    LOAD_DATA(inner);
    [[unroll]] for (int i = 0; i < PACKET; ++i) lanes[i % LANES] = merge(lanes[i % LANES], TAKE(i));
  }
  [[unroll]] for (int i = RESULTS; i < LANES; ++i) lanes[0] = merge(lanes[0], lanes[i]);
#if TEAMED
  merge_team(lanes[0], member);
  if (!has_work || member != 0) return;
#endif

  LOAD_SIDE(offsets);
  [[unroll]] for (int i = 0; i < RESULTS; ++i) GIVE(i, lanes[i]);
  STORE_OUTPUTS(offsets);
}
