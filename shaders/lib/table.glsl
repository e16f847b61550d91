// What gathers and scatters share. Operand TABLE_SLOT is the table, and the side inputs are its
// indices. The engine's own inputs are each index's size and stride, then the start and the size
// of the window: a launch sees only that part of the table, and skips the other elements.
#define ENGINE_ARGUMENTS \
  uint negative;         \
  uint fault;
#include "lib/loop.glsl"
#include "lib/index.glsl"

#define INDICES(i) int64_t[](SIDE_INPUTS(i))
const int AXES = INDICES(0).length();

// The table's alignment depends on the indices' strides too, so the host names its word. It is 0
// unless a packet's elements share their indices. So many elements move as one span.
#if TABLE_WORD > 0
#define SPAN PACKET
#define SPAN_WORD TABLE_WORD
#else
#define SPAN 1
#define SPAN_WORD TABLE_SIZE
#endif

// The bytes by which the indices move an element of the table, or -1 to skip it.
int displacement(int64_t indices[AXES]) {
  int64_t rules[] = int64_t[](OWN_INPUTS(0));
  bool valid = true;
#if WINDOWED
  int64_t total = -rules[2 * AXES];
#else
  int total = 0;
#endif
  [[unroll]] for (int k = 0; k < AXES; ++k) {
    int64_t position = indices[k];
    valid = resolve(position, rules[2 * k], args.negative) && valid;
#if WINDOWED
    total += position * rules[2 * k + 1];
#else
    total += int(position) * int(rules[2 * k + 1]);
#endif
  }
#if WINDOWED
  valid = valid && uint64_t(total) < uint64_t(rules[2 * AXES + 1]);
#endif
  return valid ? int(total) : -1;
}

// For each span of a packet, its offset in the table, or else -1.
void find_spans(int offsets[WALKED], out int spans[PACKET / SPAN]) {
#if LOCKSTEP && SPAN > 1
  // A span is worth loading in lockstep too, so every member needs to know every place.
  [[unroll]] for (int member = 0; member < WORKGROUP; ++member) {
    LOAD_SIDE(member_offsets[member]);
    int further = displacement(INDICES(0));
    member_offsets[member][TABLE_SLOT] += max(further, 0);
    if (member == 0 || member == gl_LocalInvocationID.x) spans[0] = further;
  }
#elif LOCKSTEP
  int64_t own[PACKET][AXES];
  [[unroll]] for (int member = 0; member < WORKGROUP; ++member) {
    LOAD_SIDE(member_offsets[member]);
    bool keep = member == 0 || member == gl_LocalInvocationID.x;
    [[unroll]] for (int i = 0; i < PACKET; ++i) own[i] = keep ? INDICES(i) : own[i];
  }
  [[unroll]] for (int i = 0; i < PACKET; ++i) spans[i] = displacement(own[i]);
#else
  LOAD_SIDE(offsets);
  [[unroll]] for (int s = 0; s < PACKET / SPAN; ++s) spans[s] = displacement(INDICES(s));
#endif
  [[unroll]] for (int s = 0; s < PACKET / SPAN; ++s) {
    int start = offsets[TABLE_SLOT];
#if SPAN < PACKET
    start += s * args.packet_strides[TABLE_SLOT];
#endif
    spans[s] = spans[s] < 0 ? -1 : start + spans[s];
  }
}

T table[SPAN];
#if TABLE_WORD > TABLE_SIZE
#define TABLE_ACCESS PACKED
#else
#define TABLE_ACCESS STRIDED
#endif

#if TABLE_SLOT == 0
// The table is an output, and is read through the same binding that writes it.
#undef INPUT_WORD
#define INPUT_WORD OUTPUT_WORD
#endif
#define SLOT TABLE_SLOT
#define IS_OUTPUT 0
#define IN_LOCKSTEP (LOCKSTEP && SPAN > 1)
#define VALUES table
#define COUNT SPAN
#define SIZE TABLE_SIZE
#define WORD SPAN_WORD
#define ACCESS TABLE_ACCESS
#define CODEC(x) DECODE_T(x)
#define MOVE load_table
#include "lib/operand.glsl"

#if TABLE_SLOT == 0
#define SLOT 0
#define IS_OUTPUT 1
#define IN_LOCKSTEP 0
#define VALUES table
#define COUNT SPAN
#define SIZE TABLE_SIZE
#define WORD SPAN_WORD
#define ACCESS TABLE_ACCESS
#define CODEC(x) ENCODE_T(x)
#define MOVE store_table
#include "lib/operand.glsl"
#endif
