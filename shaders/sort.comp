// One pass of a merge sort, from dense rows of records in operand 1 to those in operand 0. The
// first pass makes sorted runs, and each later one merges them in pairs. No two records are equal.
// An item is a chunk of the output. A team moves it through shared memory, RUN records a member.
#define ENGINE_ARGUMENTS                                \
  uint row_length;                                      \
  uint width; /* Of the runs that a merge reads. */     \
  uint keep;  /* Only so much of each run is wanted. */ \
  uint chunk;                                           \
  uint team_shift;
#include "lib/loop.glsl"

#define RUN (1 << RUN_SHIFT)
#define Record PASTE(WORD_, RECORD_BYTES)
const Record PAST_END = Record(~0ul);

bool precedes(uint64_t a, uint64_t b) { return a < b; }
bool precedes(u64vec2 a, u64vec2 b) { return mix(a.x < b.x, a.y < b.y, a.x == b.x); }

int offsets[WALKED];
Record own[RUN];

#define SOURCE(i) INPUT_WORD(RECORD_BYTES, 1, offsets[1] + int(i) * RECORD_BYTES)
#define TARGET(i) OUTPUT_WORD(RECORD_BYTES, 0, offsets[0] + int(i) * RECORD_BYTES)

#if TEAMED
shared Record tiles[WORKGROUP * RUN];
// The shuffle keeps the members' runs in different banks.
#define TILE(i) tiles[(i) ^ (((i) >> 4) & (RUN - 1))]
Record fetch(bool in_tile, uint i) { return in_tile ? TILE(i) : SOURCE(i); }
#else
Record fetch(bool in_tile, uint i) { return SOURCE(i); }
#endif

// What is left of two sorted runs.
struct Merge {
  bool in_tile;
  uint left, left_end;
  uint right, right_end;
};

// How many of the merge's first `count` records come from the left.
uint taken_from_left(Merge merge, uint count) {
  uint low = count - min(count, merge.right_end - merge.right);
  uint high = min(count, merge.left_end - merge.left);
  while (low < high) {
    uint middle = (low + high) / 2;
    bool more = precedes(fetch(merge.in_tile, merge.left + middle),
                         fetch(merge.in_tile, merge.right + count - 1 - middle));
    low = more ? middle + 1 : low;
    high = more ? high : middle;
  }
  return low;
}

Record left_head, right_head;

Record head_at(bool in_tile, uint i, uint end) {
  Record record = fetch(in_tile, i < end ? i : 0);
  return i < end ? record : PAST_END;
}

void skip(inout Merge merge, uint count) {
  uint from_left = taken_from_left(merge, count);
  merge.left += from_left;
  merge.right += count - from_left;
  left_head = head_at(merge.in_tile, merge.left, merge.left_end);
  right_head = head_at(merge.in_tile, merge.right, merge.right_end);
}

Record take(inout Merge merge) {
  bool from_left = precedes(left_head, right_head);
  Record taken = from_left ? left_head : right_head;
  merge.left += uint(from_left);
  merge.right += uint(!from_left);
  Record next = head_at(merge.in_tile, mix(merge.right, merge.left, from_left),
                        mix(merge.right_end, merge.left_end, from_left));
  left_head = from_left ? next : left_head;
  right_head = from_left ? right_head : next;
  return taken;
}

// Batcher's odd-even network.
void sort_own() {
  [[unroll]] for (int level = 0; level < RUN_SHIFT; ++level) {
    [[unroll]] for (int step = 0; step < RUN_SHIFT; ++step) {
      int distance = (1 << level) >> step;
      [[unroll]] for (int i = 0; i < RUN; ++i) {
        int j = (i + distance) % RUN;
        if (j <= i || (i ^ j) >> level > 1 || ((i & distance) == 0) != (step == 0)) continue;
        Record a = own[i], b = own[j];
        bool in_order = precedes(a, b);
        own[i] = in_order ? a : b;
        own[j] = in_order ? b : a;
      }
    }
  }
}

#if TEAMED
void share_own() {
  barrier();
  [[unroll]] for (int i = 0; i < RUN; ++i) TILE(gl_LocalInvocationID.x * RUN + i) = own[i];
  barrier();
}

void merge_in_tile(Merge merge, uint skipped) {
  skip(merge, skipped);
  [[unroll]] for (int i = 0; i < RUN; ++i) own[i] = take(merge);
  share_own();
}
#endif

void main() {
  uint team = 1u << args.team_shift;
  uint member = gl_LocalInvocationID.x & (team - 1);
  uint item = INVOCATION >> args.team_shift;
  locate(min(item, args.items - 1), offsets);
  LOAD_OWN(offsets);
  uint start = uint(value_2[0]);  // Of the output's run,
  uint first = uint(value_3[0]);  // and of the chunk within it.
  uint row_end = item < args.items ? args.row_length : start;

#if MERGES
  uint middle = min(start + args.width, row_end);
  Merge merge = Merge(false, start, min(start + args.keep, middle), middle,
                      min(middle + min(args.width, args.keep), row_end));
  uint total = min(merge.left_end - start + merge.right_end - middle, args.keep);
  if (first >= total) return;
  uint count = min(args.chunk, total - first);
#if TEAMED
  if (member < 2) tiles[member] = Record(taken_from_left(merge, first + member * count));
  barrier();
  uint before = uint(tiles[0]), through = uint(tiles[1]), from_left = through - before;
  barrier();
  [[unroll]] for (int k = 0; k < RUN; ++k) {
    uint i = k * team + member;
    uint at = i < from_left ? start + before : middle + first - through;
    if (i < count) TILE(i) = SOURCE(at + i);
  }
  barrier();
  merge_in_tile(Merge(true, 0, from_left, from_left, count), min(member * RUN, count));
#else
  skip(merge, first);
  for (uint i = 0; i < count; ++i) TARGET(start + first + i) = take(merge);
#endif

#else
  [[unroll]] for (int k = 0; k < RUN; ++k) {
    own[k] = head_at(false, start + k * team + member, row_end);
  }
  sort_own();
  uint count = min(min(args.chunk, row_end - start), args.keep);
#if TEAMED
  share_own();
  for (uint width = RUN; width < args.chunk; width *= 2) {
    uint skipped = gl_LocalInvocationID.x * RUN & (2 * width - 1);
    uint left = gl_LocalInvocationID.x * RUN - skipped;
    merge_in_tile(Merge(true, left, left + width, left + width, left + 2 * width), skipped);
  }
#else
  [[unroll]] for (int i = 0; i < RUN; ++i) {
    if (i < count) TARGET(start + i) = own[i];
  }
#endif
#endif

#if TEAMED
  [[unroll]] for (int k = 0; k < RUN; ++k) {
    uint i = k * team + member;
    if (i < count) TARGET(start + first + i) = TILE((gl_LocalInvocationID.x - member) * RUN + i);
  }
#endif
}
