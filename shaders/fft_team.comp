// One pass of an FFT whose butterflies are too large for one invocation. An item is a butterfly.
//
// Each member of its team holds a packet of evenly spread points. The team takes Stockham's steps of
// PACKET, SECOND, THIRD and FOURTH, and trades points through shared memory between them. Neighbouring
// invocations belong to different teams where READS_ACROSS or WRITES_ACROSS, as the points lie.
#include "lib/loop.glsl"
#include "function.glsl"

const int TEAM = SECOND * THIRD * FOURTH;
const int TEAMS = WORKGROUP >> TEAM_SHIFT;
const int POINTS = PACKET * TEAM;

// One part of each point at a time. The padding keeps strided writes in different banks.
#define PADDED(index) ((index) + (index) / 16)
const int PITCH = PADDED(POINTS) | 1;
shared real traded[TEAMS * PITCH];

uint team;
uint member;
bool has_work;
int offsets[WALKED];

// An invocation without work repeats another's, since it must reach the barriers.
void take_seat(bool across) {
  uint self = gl_LocalInvocationID.x;
  team = across ? self % TEAMS : self >> TEAM_SHIFT;
  member = across ? self / TEAMS : self % (1 << TEAM_SHIFT);
  uint item = GROUP * TEAMS + team;
  has_work = both(item < args.items, member < TEAM);
  member = min(member, TEAM - 1);
  locate(min(item, args.items - 1), offsets);
  WALK(0, 1, member, offsets)
}

// After a step of `radix` on transforms of length `done`.
void trade(inout Points points, int done, int radix) {
  uint places[PACKET];
  [[unroll]] for (int i = 0; i < PACKET; ++i) {
    uint butterfly = member + i / radix * TEAM, k = butterfly % done;
    places[i] = team * PITCH + PADDED((butterfly - k) * radix + k + i % radix * done);
  }
  bool writes = has_work;
  take_seat(WRITES_ACROSS != 0);
  [[unroll]] for (int part = 0; part < 2; ++part) {
    if (done > 1 || part > 0) barrier();
    if (writes) {
      [[unroll]] for (int i = 0; i < PACKET; ++i) traded[places[i]] = points[i][part];
    }
    barrier();
    [[unroll]] for (int i = 0; i < PACKET; ++i) {
      points[i][part] = traded[team * PITCH + PADDED(member + i * TEAM)];
    }
  }
}

void take_step(inout Points points, int done, int radix) {
  if (radix == 1) return;
  [[unroll]] for (int first = 0; first < (done > 1 ? PACKET / radix : 0); ++first) {
    twiddle(points, first, radix, int((member + first * TEAM) % done), done * radix);
  }
  Points results = transform(points, radix);
  if (done * radix < POINTS) {
    points = results;
    trade(points, done, radix);
    return;
  }
  // The last step's results are with the right member already.
  [[unroll]] for (int i = 0; i < PACKET; ++i) {
    points[i / radix + i % radix * (PACKET / radix)] = results[i];
  }
}

void compute(inout Points points, int place, int length, real sign, real factor) {
  begin(points, sign);
  if (length > POINTS) {
    T first = root_of_unity(member * place, length);
    twiddle(points, 0, PACKET, TEAM * place, length);
    [[unroll]] for (int i = 0; i < PACKET; ++i) points[i] = multiply(points[i], first);
  }
  take_step(points, 1, PACKET);
  take_step(points, PACKET, SECOND);
  take_step(points, PACKET * SECOND, THIRD);
  take_step(points, PACKET * SECOND * THIRD, FOURTH);
  conclude(points, sign, factor);
}

void main() {
  take_seat(READS_ACROSS != 0);
  LOAD_DATA(offsets);
  LOAD_SIDE(offsets);
  [[unroll]] for (int i = 0; i < PACKET; ++i) value_0[i] = T(DATA_INPUTS(i));
  compute(value_0, SIDE_INPUTS(0));
  if (has_work) STORE_OUTPUTS(offsets);
}
