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
    int64_t position = resolve(indices[k], rules[2 * k], args.negative, args.fault);
    valid = valid && position >= 0;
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

// The table's alignment depends on the indices' strides too, so the host names its word.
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
#define IN_LOCKSTEP (LOCKSTEP && TABLE_SLOT == 1)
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
