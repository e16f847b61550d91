// What gathers and scatters share. Operand TABLE_SLOT is the table, and the side inputs are its
// indices. The engine's own inputs are each index's size and stride, then the start and the size
// of the window: a launch sees only that part of the table, and skips the other elements.
#define ENGINE_ARGUMENTS \
  uint negative;         \
  uint fault;
#include "lib/loop.glsl"
#include "lib/index.glsl"

// The bytes by which the indices move the table's element i, or -1 to skip it.
int displacement(int i) {
  int64_t indices[] = int64_t[](SIDE_INPUTS(i));
  int64_t rules[] = int64_t[](OWN_INPUTS(0));
  bool valid = true;
#if WINDOWED
  int64_t total = -rules[2 * indices.length()];
#else
  int total = 0;
#endif
  [[unroll]] for (int k = 0; k < indices.length(); ++k) {
    int64_t position = indices[k];
    valid = resolve(position, rules[2 * k], args.negative) && valid;
#if WINDOWED
    total += position * rules[2 * k + 1];
#else
    total += int(position) * int(rules[2 * k + 1]);
#endif
  }
#if WINDOWED
  valid = valid && uint64_t(total) < uint64_t(rules[2 * indices.length() + 1]);
#endif
  return valid ? int(total) : -1;
}

// Moves the table's offset to the place of a packet that shares its indices. False skips it.
bool displace(inout int offsets[WALKED]) {
#if LOCKSTEP
  int own = -1;
  [[unroll]] for (int member = 0; member < WORKGROUP; ++member) {
    LOAD_SIDE(member_offsets[member]);
    int further = displacement(0);
    member_offsets[member][TABLE_SLOT] += max(further, 0);
    own = member == gl_LocalInvocationID.x ? further : own;
  }
#else
  LOAD_SIDE(offsets);
  int own = displacement(0);
#endif
  offsets[TABLE_SLOT] += own;
  return own >= 0;
}

// The table's alignment depends on the indices' strides too, so the host names its word. It is 0
// where each element of a packet has indices of its own.
#if TABLE_WORD > 0
T table[PACKET];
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
#define IN_LOCKSTEP LOCKSTEP
#define VALUES table
#define COUNT PACKET
#define SIZE TABLE_SIZE
#define WORD TABLE_WORD
#define ACCESS TABLE_ACCESS
#define CODEC(x) DECODE_T(x)
#define MOVE load_table
#include "lib/operand.glsl"

#if TABLE_SLOT == 0
#define SLOT 0
#define IS_OUTPUT 1
#define IN_LOCKSTEP 0
#define VALUES table
#define COUNT PACKET
#define SIZE TABLE_SIZE
#define WORD TABLE_WORD
#define ACCESS TABLE_ACCESS
#define CODEC(x) ENCODE_T(x)
#define MOVE store_table
#include "lib/operand.glsl"
#endif
#endif
