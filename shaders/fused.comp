// The frame of the kernels that torch.compile generates. One works on rows x of positions r, and a
// pointwise one on rows alone. It goes through each row in passes, each of which may fold values
// for the later ones. A team of invocations takes a packet of rows if ACROSS is set, and otherwise
// one row, a packet of positions at a time.
//
// Rows that are too long or too few are cut into parts. Each pass is then a dispatch of its own, a
// STAGE, and leaves the parts' folds in a workspace. A last stage stores the rows' own results.
//
// A RAGGED row's last packet reaches back into the one before. In a TRANSPOSED kernel each position
// is a part, and neighbouring invocations take neighbouring positions.
//
// The host writes "library.glsl", "operands.glsl" and "kernel.glsl", which defines compute().
#include "lib/prelude.glsl"

layout(local_size_x = WORKGROUP) in;

struct Arguments {
#if NUMBERS > 0
  int64_t numbers[NUMBERS];
#endif
  int64_t first_packet;
  int64_t row_packets;
  int64_t positions;  // In a row,
  int64_t span;       // and in a part of it.
  int64_t parts;
  int64_t turns;
};

#include "lib/addressing.glsl"
#include "lib/dtypes.glsl"
#include "library.glsl"

#define EVERY_STAGE -1
#define RUNS(stage) (STAGE == EVERY_STAGE || STAGE == (stage))
const bool TAKES_A_PART = TRANSPOSED != 0 || (STAGE != EVERY_STAGE && STAGE < PASSES);

const int ROW_PACKET = ACROSS != 0 ? PACKET : 1;
const int POSITION_PACKET = PACKET / ROW_PACKET;
const int TEAMS = WORKGROUP / TEAM;
// Neighbouring invocations take neighbouring packets.
const int MEMBER_DISTANCE = ACROSS != 0 ? TEAMS : 1;

// Quotients and remainders of positions, for a positive divisor. The first two need a >= 0.
#define DIVISIONS(Signed, Unsigned)                                                     \
  Signed quotient(Signed a, Signed b) { return Signed(Unsigned(a) / Unsigned(b)); }     \
  Signed modulo(Signed a, Signed b) { return Signed(Unsigned(a) % Unsigned(b)); }       \
  Signed floor_quotient(Signed a, Signed b) {                                           \
    Signed flip = -Signed(a < 0);                                                       \
    return quotient(a ^ flip, b) ^ flip;                                                \
  }
DIVISIONS(int, uint)
DIVISIONS(int64_t, uint64_t)

// The same value. Mesa makes x * 0 and x - x zero where it sees them, even for NaN, and 22.3 gets
// a comparison with a constant wrong where it sees that an int64 was widened from an int.
int64_t unseen(int64_t x) { return x | hidden_zero(); }
float unseen(float x) { return uintBitsToFloat(bits_of(x) | hidden_zero()); }
Float64 unseen(Float64 x) { return float64_from_bits(bits_of(x) | uint64_t(hidden_zero())); }

// Where an invocation is. One without work repeats the last item, so any place is safe to load.
struct Place {
  Index x;
  Index r;
  Index part;
  int repeated;  // Elements that begin this packet and ended the one before.
};

Place here;
int member;
bool has_work;
#if LOCKSTEP
Place members[WORKGROUP];  // See lib/loop.glsl.
OFFSET member_offsets[WORKGROUP][SLOTS];
#endif

Index row_of(Place place, int i) { return place.x | i % ROW_PACKET; }
Index position_of(Place place, int i) { return place.r + i % POSITION_PACKET; }

Index item_count() { return Index(args.row_packets) * (TAKES_A_PART ? Index(args.parts) : 1); }

Place place_of(Index item) {
  item = min(item, item_count() - 1);
#if TRANSPOSED
  Index packet = quotient(item, Index(args.parts)), part = item - packet * Index(args.parts);
#else
  Index part = TAKES_A_PART ? quotient(item, Index(args.row_packets)) : 0;
  Index packet = Index(args.first_packet) + item - part * Index(args.row_packets);
#endif
  return Place(packet * ROW_PACKET, Index(0), part, 0);
}

// False once the place has left its part.
bool advance(inout Place place, Index into_part) {
  Index r = place.part * Index(args.span) + into_part;
  place.r = min(r, max(Index(args.positions) - POSITION_PACKET, 0));
  place.repeated = RAGGED * int(r - place.r);
  return all(bvec2(into_part < Index(args.span), r < Index(args.positions)));
}

Index gone;

bool seek() {
#if LOCKSTEP
  [[unroll]] for (int m = 0; m < WORKGROUP; ++m) advance(members[m], gone);
#endif
  return advance(here, gone + member * POSITION_PACKET);
}

// A pass tests at its end, because lavapipe runs through a loop's body once more when it leaves.
bool begin_pass(int stage) {
  gone = 0;
  return all(bvec2(seek(), RUNS(stage)));
}

bool next_packet() {
  gone += TEAM * POSITION_PACKET;
  return all(bvec2(seek(), TRANSPOSED == 0));
}

#define END_STAGE(stage) \
  if (STAGE == (stage)) return
#define EACH_ELEMENT [[unroll]] for (int i = 0; i < PACKET; ++i)
#define EACH_ROW [[unroll]] for (int i = 0; i < ROW_PACKET; ++i)

#if REPORTS_FAULTS
// Noted here and reported once, which keeps branches out of the loops.
uint fault = 0;
void note_fault(bool happened, uint code) { fault = happened ? code : fault; }
#endif

#if TEAM > 1
shared uvec2 exchanged[WORKGROUP];

// Gives the bits of the team's member `member ^ distance`.
uvec2 exchange(uvec2 bits, int distance) {
  uint self = gl_LocalInvocationID.x, partner = distance * MEMBER_DISTANCE;
#if HAS_SUBGROUPS && WORKGROUP >= SUBGROUP_SIZE
  if (partner < SUBGROUP_SIZE) return subgroupShuffleXor(bits, partner);
#endif
  barrier();
  exchanged[self] = bits;
  barrier();
  return exchanged[self ^ partner];
}
#endif

#include "operands.glsl"
#include "kernel.glsl"

void work(Index first_item) {
  int self = int(gl_LocalInvocationID.x);
  Index item = first_item + self / (ACROSS != 0 ? 1 : TEAM) % TEAMS;
  member = self / MEMBER_DISTANCE % TEAM;
  has_work = item < item_count();
  if (TEAM == 1 && LOCKSTEP == 0 && !has_work) return;
  here = place_of(item);
#if LOCKSTEP
  [[unroll]] for (int m = 0; m < WORKGROUP; ++m) members[m] = place_of(first_item + m);
#endif
  compute();
#if REPORTS_FAULTS
  if (fault != 0 && has_work) report_fault(fault);
#endif
}

void main() {
#if LOCKSTEP
  Index share = Index(args.turns) * TEAMS, end = min((Index(GROUP) + 1) * share, item_count());
  [[dont_unroll]] for (Index first = Index(GROUP) * share; first < end; first += TEAMS) work(first);
#else
  work(Index(GROUP) * TEAMS);
#endif
}
