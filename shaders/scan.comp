// One pass of a scan. A team of invocations walks one run of the inner dimension, starting from the
// state that the runs before it leave. States for a later pass leave out their own element.
#define ENGINE_ARGUMENTS uint team_shift;
#include "lib/loop.glsl"
#include "lib/accumulator.glsl"

// A packet lies either along one line, or across as many lines.
#if PACKET_IS_INNER
#define LINES 1
#else
#define LINES PACKET
#endif

#if TEAMED
// Two boards, used in turn, spare the barrier between reading one state and posting the next.
shared Part boards[2][PARTS][WORKGROUP];
uint board = 0;

void post(Accumulator state) {
  board ^= 1;
  [[unroll]] for (int p = 0; p < PARTS; ++p) boards[board][p][gl_LocalInvocationID.x] = state[p];
  barrier();
}

Accumulator posted_by(uint invocation) {
  Accumulator state;
  [[unroll]] for (int p = 0; p < PARTS; ++p) state[p] = boards[board][p][invocation];
  return state;
}

// Gives the state before this member's packet, and moves `line` past the packets of the whole team.
Accumulator scan_team(inout Accumulator line, uint member, uint team) {
  uint self = gl_LocalInvocationID.x;
  Accumulator own = TAKE(0);
  [[unroll]] for (int i = 1; i < PACKET; ++i) own = merge(own, TAKE(i));
  for (uint distance = 1; distance < team; distance *= 2) {
    post(own);
    if (member >= distance) own = merge(posted_by(self - distance), own);
  }
  post(merge(line, own));
  Accumulator before = line;
  if (member > 0) before = posted_by(self - 1);
  line = posted_by(self | (team - 1));
  return before;
}
#endif

void advance(inout Accumulator states[LINES]) {
  [[unroll]] for (int i = 0; i < PACKET; ++i) {
    Accumulator before = states[i % LINES];
    states[i % LINES] = merge(before, TAKE(i));
#if WRITES_PARTS
    GIVE(i, before);
#else
    GIVE(i, states[i % LINES]);
#endif
  }
}

void work(uint first_invocation) {
#if LOCKSTEP
  int member_starts[WORKGROUP][WALKED];
  [[unroll]] for (int m = 0; m < WORKGROUP; ++m) {
    locate(min(first_invocation + m, args.items - 1), member_starts[m]);
  }
#endif
  uint team = TEAMED != 0 ? 1u << args.team_shift : 1u;
  uint member = gl_LocalInvocationID.x & (team - 1);
  uint item = (first_invocation + gl_LocalInvocationID.x) >> args.team_shift;
#if !TEAMED
  if (item >= args.items) return;
#endif
  // A team's idle members must reach its barriers, so they read valid data and store nothing.
  int offsets[WALKED];
  locate(min(item, args.items - 1), offsets);
  LOAD_SIDE(offsets);
  LOAD_OWN(offsets);
  Accumulator lines[LINES];
#if CARRIES
  [[unroll]] for (int i = 0; i < LINES; ++i) lines[i] = Accumulator(OWN_INPUTS(i));
#else
  [[unroll]] for (int i = 0; i < LINES; ++i) lines[i] = identity();
#endif

  uint packets = args.dimensions[0].size;
  for (uint gone = 0; gone < packets; gone += team) {
#if LOCKSTEP
    [[unroll]] for (int m = 0; m < WORKGROUP; ++m) {
      member_offsets[m] = member_starts[m];
      // Lavapipe loads once more after the last trip, so that position must be valid too.
      WALK(0, 1, min(gone, packets - 1), member_offsets[m])
    }
#endif
    int inner[WALKED] = offsets;
    WALK(0, 1, min(gone + member, packets - 1), inner)
    LOAD_DATA(inner);
#if TEAMED
    Accumulator own[1] = {scan_team(lines[0], member, team)};
    advance(own);
    if (item < args.items && gone + member < packets) STORE_OUTPUTS(inner);
#else
    advance(lines);
    STORE_OUTPUTS(inner);
#endif
  }
}

void main() { FOR_EACH_TURN(first, args.items << args.team_shift) work(first); }
