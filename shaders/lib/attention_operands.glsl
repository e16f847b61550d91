// How the passes of lib/attention.glsl reach their operands, as csrc/kernels/attention.cpp lays
// them out.
//
// A workgroup keeps a BLOCK of its own rows, and all the other rows stream past it, a STEP at a
// time. The own rows are keys in the pass for the keys' gradients, and queries in the others. The
// queries of all heads that share their keys count as one list, in the order of their positions.
//
// A row has two sides. Side A is a query or a key. Side B is a value, or the output or its gradient.
//
// A TEAM of invocations shares ROWS own rows, and each member takes COLUMNS rows of a step.
#define ENGINE_ARGUMENTS                                                                    \
  uint own_rows;                                                                            \
  uint streamed_rows;                                                                       \
  uint span;   /* The streamed rows for one workgroup. */                                   \
  uint blocks; /* Of own rows. */                                                           \
  uint slices; /* Of WIDTH features each, which a workgroup each sums. */                   \
  uint depths[2];                                                                           \
  uint heads; /* That share their keys. */                                                  \
  int diagonal; /* How far past its own position a query sees. */                           \
  uint first_query;                                                                         \
  uint first_key;                                                                           \
  uint dropped;                          /* Of 2^16 weights. */                             \
  int strides[OUTPUTS + INPUTS][3];      /* Along heads, positions and columns. */
#include "lib/loop.glsl"
#if DROPOUT
#include "lib/random.glsl"
#undef Word  // lib/addressing.glsl pastes this name.
#else
#include "lib/math.glsl"
#endif

#if SOFTWARE_DEVICE
// Lavapipe checks the bounds of each read of an argument. A copy keeps those out of the loops.
Arguments held_arguments = args;
#undef args
#define args held_arguments
#endif

#define RESULT_A 0
#define RESULT_B 1
#define QUERY 2
#define KEY 3
#define VALUE 4
#define MASK 5
#define SEED 6
#ifdef OP_forward
#define GRADIENT QUERY  // Never read.
#else
#define GRADIENT 7
#define STATISTICS 8
#define DELTA 9
#endif

#ifdef OP_key_gradients
#define OWNS_KEYS 1
#define OWN_A KEY
#define OWN_B VALUE
#define STREAMED_A QUERY
#define STREAMED_B GRADIENT
#else
#define OWNS_KEYS 0
#define OWN_A QUERY
#define OWN_B GRADIENT
#define STREAMED_A KEY
#define STREAMED_B VALUE
#endif

const int A = 0;
const int B = 1;
const int TEAMS = WORKGROUP / TEAM;
const int BLOCK = TEAMS * ROWS;
const int STEP = TEAM * COLUMNS;

#define Weights real[ROWS][COLUMNS]
#define PerRow real[ROWS]

#define EACH(index, count) [[unroll]] for (int index = 0; index < count; ++index)

#if COOPERATIVE
#define LANE (gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID)
#else
#define LANE gl_LocalInvocationID.x
#endif
#define TEAM_INDEX (LANE / TEAM)
#define MEMBER (LANE % TEAM)

int origins[WALKED];
uint first_own;
uint first_feature;

struct Row {
  uint head;
  uint position;
};

// Past the end, the last row stands in, so that every address is valid.
Row row_at(bool is_query, uint index, uint count) {
  index = min(index, count - 1);
  if (GROUPED == 0 || !is_query) return Row(0, index);
  uint position = index / args.heads;
  return Row(index - position * args.heads, position);
}

Row own_rows[ROWS];

uint own_index(int r) { return first_own + TEAM_INDEX * ROWS + r; }
Row own_row(uint index) { return row_at(OWNS_KEYS == 0, index, args.own_rows); }
Row streamed_row(uint index) { return row_at(OWNS_KEYS == 1, index, args.streamed_rows); }

uint depth_of(int side) { return FULL_WIDTH != 0 ? WIDTH : args.depths[side]; }

// A packed operand's rows are whole quads of elements, each of which is one aligned word.
#define IS_PACKED(slot) ((PACKED_SLOTS >> slot & 1) != 0)
#define ROW_OFFSET(slot, row) \
  (origins[slot] + int(row.head) * args.strides[slot][0] + int(row.position) * args.strides[slot][1])
#define OFFSET_OF(slot, row, column) (ROW_OFFSET(slot, row) + int(column) * args.strides[slot][2])
#define LOAD_QUAD(slot, bytes, row, column, count) \
  LOAD_RAW(bytes, slot, ROW_OFFSET(slot, row) + int(min(column, count - 4)) * (bytes / 4))

// Defines a function that gives four elements from `column` on, and zeros from `count` on.
#define DEFINE_READER(name, slot, bytes, decode)                                          \
  real4 name(Row row, uint column, uint count) {                                          \
    real4 quad;                                                                           \
    if (IS_PACKED(slot)) {                                                                \
      uvec4 word = LOAD_QUAD(slot, bytes, row, column, count);                            \
      EACH(i, 4) quad[i] = decode(NARROW_ELEMENT(bytes / 4, word, i));                    \
      return mix(real4(0), quad, bvec4(column < count));                                  \
    }                                                                                     \
    EACH(i, 4) quad[i] = LOAD_AT(slot, OFFSET_OF(slot, row, min(column + i, count - 1))); \
    return mix(real4(0), quad, lessThan(column + uvec4(0, 1, 2, 3), uvec4(count)));       \
  }

DEFINE_READER(read_own_a, OWN_A, QUAD_BYTES, DECODE_T)
DEFINE_READER(read_own_b, OWN_B, QUAD_BYTES, DECODE_T)
DEFINE_READER(read_streamed_a, STREAMED_A, QUAD_BYTES, DECODE_T)
DEFINE_READER(read_streamed_b, STREAMED_B, QUAD_BYTES, DECODE_T)

real4 own_quad(int side, int r, uint feature) {
  Row row = own_rows[r];
  return side == A ? read_own_a(row, feature, depth_of(A)) : read_own_b(row, feature, depth_of(B));
}

real4 streamed_quad(int side, Row row, uint feature) {
  return side == A ? read_streamed_a(row, feature, depth_of(A))
                   : read_streamed_b(row, feature, depth_of(B));
}

uvec4 encode_quad(real4 quad) {
  uvec4 word = uvec4(0);
  EACH(i, 4) word[i * QUAD_BYTES / 16] |= ENCODE_T(quad[i]).x << (i * QUAD_BYTES / 4 % 4 * 8);
  return word;
}

#define DEFINE_WRITER(name, slot)                                                              \
  void name(int r, uint column, uint count, real4 quad) {                                      \
    if (either(own_index(r) >= args.own_rows, column >= count)) return;                        \
    Row row = own_rows[r];                                                                     \
    if (IS_PACKED(slot)) {                                                                     \
      STORE_RAW(QUAD_BYTES, slot, OFFSET_OF(slot, row, column), encode_quad(quad));            \
    } else {                                                                                   \
      EACH(i, 4) {                                                                             \
        if (column + i < count) STORE_AT(slot, OFFSET_OF(slot, row, column + i), quad[i]);     \
      }                                                                                        \
    }                                                                                          \
  }

DEFINE_WRITER(write_a, RESULT_A)
DEFINE_WRITER(write_b, RESULT_B)

void write_quad(int side, int r, uint feature, real4 quad) {
  if (side == A) {
    write_a(r, feature, depth_of(A), quad);
  } else {
    write_b(r, feature, depth_of(B), quad);
  }
}

real4 quad_of(Weights weights, int r, int c) {
  return real4(weights[r][c], weights[r][c + 1], weights[r][c + 2], weights[r][c + 3]);
}
