// One pass of a reduction. A team of invocations folds a stretch of the inner dimensions into one
// result, or into one partial result for the next pass. The order is fixed, and so are the bits.
// An invocation starts LOADS packets on their way before it needs the first.
#define ENGINE_ARGUMENTS \
  uint packets;          /* In the inner dimensions. */ \
  uint span;             /* How far from its first packet a team goes. */ \
  uint step;             /* Between the packets of one invocation. */ \
  uint team_shift;
#include "lib/loop.glsl"
#include "lib/accumulator.glsl"
#include "lib/team.glsl"

// A packet lies either along the inner dimensions, or across as many results.
#if PACKET_IS_INNER
#define RESULTS 1
#else
#define RESULTS PACKET
#endif

uint first_position(int offsets[WALKED]) {
  LOAD_OWN(offsets);
  return uint(OWN_INPUTS(0));
}

// A packet that does not count was loaded only so that no branch stands between the loads.
void absorb_packet(inout Accumulator totals[RESULTS], bool counts) {
  Accumulator states[PACKET];
  [[unroll]] for (int i = 0; i < PACKET; ++i) states[i] = TAKE(i);
  if (PACKET_IS_INNER != 0) states[0] = merge_packet(states);
  [[unroll]] for (int i = 0; i < RESULTS; ++i) {
    totals[i] = choose(counts, merge(totals[i], states[i]), totals[i]);
  }
}

void work(uint first_invocation) {
  uint item = TEAM == SPREAD_OUT ? (first_invocation >> args.team_shift) + (SELF & (MEMBER_DISTANCE - 1))
                                 : (first_invocation + SELF) >> args.team_shift;
  uint member = SELF >> findMSB(MEMBER_DISTANCE) & ((1u << args.team_shift) - 1);
  bool has_work = item < args.items;
#if LOCKSTEP  // Never with a team.
  int member_starts[WORKGROUP][WALKED];
  uint member_positions[WORKGROUP];
  [[unroll]] for (int m = 0; m < WORKGROUP; ++m) {
    locate(min(first_invocation + m, args.items - 1), member_starts[m]);
    member_positions[m] = first_position(member_starts[m]);
  }
  uint gone = 0;
#endif
  int offsets[WALKED];
  locate(item, offsets);
  uint first = first_position(offsets);
  uint end = has_work ? min(first + args.span, args.packets) : 0;

  Accumulator totals[RESULTS];
  [[unroll]] for (int i = 0; i < RESULTS; ++i) totals[i] = identity();
  uint position = first + member;
  // Where the test comes first, lavapipe runs the body once more, masked.
  if (position < end) do {
#if LOCKSTEP
    [[unroll]] for (int m = 0; m < WORKGROUP; ++m) {
      member_offsets[m] = member_starts[m];
      WALK(0, INNER_RANK, min(member_positions[m] + gone, args.packets - 1), member_offsets[m])
    }
    gone += args.step;
#endif
    [[unroll]] for (int ahead = 0; ahead < LOADS; ++ahead, position += args.step) {
      int inner[WALKED] = offsets;
      bool counts = ahead == 0 || position < end;
      WALK(0, INNER_RANK, counts ? position : end - 1, inner)
      LOAD_DATA(inner);
      absorb_packet(totals, counts);
    }
  } while (position < end);
  [[unroll]] for (int i = 0; i < RESULTS; ++i) totals[i] = merge_team(totals[i]);
  if (!has_work || member != 0) return;
  LOAD_SIDE(offsets);
  [[unroll]] for (int i = 0; i < RESULTS; ++i) GIVE(i, totals[i]);
  STORE_OUTPUTS(offsets);
}

void main() { FOR_EACH_TURN(first, args.items << args.team_shift) work(first); }
