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
#else
#define RESULTS PACKET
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
#if LOCKSTEP
  barrier();  // The next turn writes the same parts.
#endif
}
#endif

uint first_position(int offsets[WALKED]) {
  LOAD_OWN(offsets);
  return uint(OWN_INPUTS(0));
}

void absorb_packet(inout Accumulator totals[RESULTS]) {
  Accumulator states[PACKET];
  [[unroll]] for (int i = 0; i < PACKET; ++i) states[i] = TAKE(i);
  // A tree keeps both the chain of dependent steps and the rounding error short.
  [[unroll]] for (int i = PACKET - 1; i >= RESULTS; --i) {
    int partner = i - (1 << findMSB(i));
    states[partner] = merge(states[partner], states[i]);
  }
  [[unroll]] for (int i = 0; i < RESULTS; ++i) totals[i] = merge(totals[i], states[i]);
}

void work(uint first_invocation) {
  uint team_mask = (1u << args.team_shift) - 1;
  uint item = (first_invocation + gl_LocalInvocationID.x) >> args.team_shift;
  uint member = gl_LocalInvocationID.x & team_mask;
  bool has_work = item < args.items;
#if LOCKSTEP
  int member_starts[WORKGROUP][WALKED];
  uint member_positions[WORKGROUP];
  [[unroll]] for (int m = 0; m < WORKGROUP; ++m) {
    locate(min((first_invocation + m) >> args.team_shift, args.items - 1), member_starts[m]);
    member_positions[m] = first_position(member_starts[m]) + (m & team_mask);
  }
  uint gone = 0;
#endif
  int offsets[WALKED];
  locate(item, offsets);
  uint first = first_position(offsets);
  uint end = has_work ? min(first + args.span, args.packets) : 0;

  Accumulator totals[RESULTS];
  [[unroll]] for (int i = 0; i < RESULTS; ++i) totals[i] = identity();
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
    absorb_packet(totals);
  }
#if TEAMED
  merge_team(totals[0], member);
#endif
  if (!has_work || member != 0) return;
  LOAD_SIDE(offsets);
  [[unroll]] for (int i = 0; i < RESULTS; ++i) GIVE(i, totals[i]);
  STORE_OUTPUTS(offsets);
}

void main() { FOR_EACH_TURN(first, args.items << args.team_shift) work(first); }
