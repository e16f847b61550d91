// A product whose tiles pass through shared memory: for many rows on a GPU. The sums of a tile of
// ROWS by COLUMNS lie in cooperative matrices or in registers. With two STAGES, the next tile is
// written while this one is read, which saves a barrier.
#include "lib/product.glsl"

#define ID gl_LocalInvocationID.x
#define RUN (ELEMENT_SIZE == 1 ? 8 : 16 / ELEMENT_SIZE)
#if IS_INTEGER || IS_COMPLEX || REAL_BITS == 64
#define Quad T[4]
#else
#define Quad vec4
#endif

// The run with a word of `size` bytes put at element i.
uvec4 with_word(uvec4 run, int i, int size, uvec4 raw) {
  if (i == 0) return raw;
  if (size == 8) return uvec4(run.xy, raw.xy);
  run[i * ELEMENT_SIZE / 4] |= raw.x << (i * ELEMENT_SIZE % 4 * 8);
  return run;
}

#if COOPERATIVE
// The subgroups stand in two columns.
#define SUBGROUPS (WORKGROUP / SUBGROUP_SIZE)
#define DOWN (ROWS / (SUBGROUPS / 2) / MATRIX_M)
#define ACROSS (COLUMNS / 2 / MATRIX_N)

// Each line has a word of padding, which puts its neighbours in other banks.
#define PITCH(extent, along_depth) ((along_depth != 0 ? TILE_DEPTH : extent) / RUN + 1)
#define TILE_WORDS(extent, along_depth) \
  ((along_depth != 0 ? extent : TILE_DEPTH) * PITCH(extent, along_depth))
const uint left_pitch = PITCH(ROWS, LEFT_ALONG_DEPTH);
const uint right_pitch = PITCH(COLUMNS, RIGHT_ALONG_DEPTH);
const uint left_start = 0;
const uint right_start = TILE_WORDS(ROWS, LEFT_ALONG_DEPTH);
const uint STAGE_WORDS = right_start + TILE_WORDS(COLUMNS, RIGHT_ALONG_DEPTH);
const uint SUM_PITCH = ACROSS * MATRIX_N / 4 + 1;
shared uvec4 staged[max(STAGES * STAGE_WORDS, SUBGROUPS * MATRIX_M * SUM_PITCH)];
#endif

#define OPERAND LEFT
#define NAME left
#define EXTENT ROWS
#define SIDE_AXES ROW_AXES
#define SIDE_COUNT args.rows
#define ALONG_DEPTH LEFT_ALONG_DEPTH
#define WORD LEFT_WORD
#include "lib/product_stage.glsl"

#define OPERAND RIGHT
#define NAME right
#define EXTENT COLUMNS
#define SIDE_AXES COLUMN_AXES
#define SIDE_COUNT args.columns
#define ALONG_DEPTH RIGHT_ALONG_DEPTH
#define WORD RIGHT_WORD
#include "lib/product_stage.glsl"

// Only tests run this shader on a software device, where unrolling makes it slow to compile.
#if SOFTWARE_DEVICE
#define DEPTH_LOOP [[dont_unroll]]
#else
#define DEPTH_LOOP [[unroll]]
#endif

#define FOR_EACH_SUM \
  [[unroll]] for (int r = 0; r < DOWN; ++r) [[unroll]] for (int c = 0; c < ACROSS; ++c)

#if COOPERATIVE

#define ROW_OF(r) ((gl_SubgroupID / 2 * DOWN + r) * MATRIX_M)
#define COLUMN_OF(c) ((gl_SubgroupID % 2 * ACROSS + c) * MATRIX_N)
#define ZERO SumMatrix(0)
SumMatrix sums[DOWN][ACROSS];

#define LOAD_MATRIX(matrix, name, along_depth, side, by_rows)                             \
  coopMatLoad(matrix, staged,                                                             \
              stage * STAGE_WORDS + PASTE(name, _start) +                                 \
                  (along_depth != 0 ? side * PASTE(name, _pitch) + k / RUN                \
                                    : k * PASTE(name, _pitch) + side / RUN),              \
              PASTE(name, _pitch),                                                        \
              by_rows ? gl_CooperativeMatrixLayoutRowMajor : gl_CooperativeMatrixLayoutColumnMajor)

void accumulate(uint stage) {
  DEPTH_LOOP for (uint k = 0; k < TILE_DEPTH; k += MATRIX_K) {
    LeftMatrix left[DOWN];
    RightMatrix right[ACROSS];
    [[unroll]] for (int r = 0; r < DOWN; ++r) {
      LOAD_MATRIX(left[r], left, LEFT_ALONG_DEPTH, ROW_OF(r), LEFT_ALONG_DEPTH != 0);
    }
    [[unroll]] for (int c = 0; c < ACROSS; ++c) {
      LOAD_MATRIX(right[c], right, RIGHT_ALONG_DEPTH, COLUMN_OF(c), RIGHT_ALONG_DEPTH == 0);
    }
    FOR_EACH_SUM sums[r][c] = coopMatMulAdd(left[r], right[c], sums[r][c]);
  }
}

// Which invocation holds which sum is the driver's secret, so a row of matrices leaves through shared
// memory.
void give_sums(Tile tile) {
  const uint PACKETS_IN_ROW = ACROSS * MATRIX_N / PACKET;
  uint own = gl_SubgroupID * MATRIX_M * SUM_PITCH;
  barrier();
  [[unroll]] for (int r = 0; r < DOWN; ++r) {
    subgroupBarrier();
    [[unroll]] for (int c = 0; c < ACROSS; ++c) {
      coopMatStore(sums[r][c], staged, own + c * MATRIX_N / 4, SUM_PITCH,
                   gl_CooperativeMatrixLayoutRowMajor);
    }
    subgroupBarrier();
    for (uint p = gl_SubgroupInvocationID; p < MATRIX_M * PACKETS_IN_ROW; p += SUBGROUP_SIZE) {
      uint row = p / PACKETS_IN_ROW, column = p % PACKETS_IN_ROW * PACKET;
      T packet[PACKET];
      [[unroll]] for (int i = 0; i < PACKET; ++i) {
        packet[i] = uintBitsToFloat(staged[own + row * SUM_PITCH + column / 4 + i / 4][column % 4 + i % 4]);
      }
      give(tile.batch, tile.row + ROW_OF(r) + row, tile.column + COLUMN_OF(0) + column, packet);
    }
  }
}

#else

// The invocations stand in 16 columns, and each takes its rows and columns four at a time.
#define DOWN (ROWS / (WORKGROUP / 16))
#define ACROSS (COLUMNS / 16)
#define ROW_QUAD(r) (r / 4 * (WORKGROUP / 16) + ID / 16)
#define COLUMN_QUAD(c) (c / 4 * 16 + ID % 16)
#define ZERO T(0)
T sums[DOWN][ACROSS];

void accumulate(uint stage) {
  DEPTH_LOOP for (uint k = 0; k < TILE_DEPTH; ++k) {
    uint line = stage * TILE_DEPTH + k;
    Quad left[DOWN / 4];
    Quad right[ACROSS / 4];
    [[unroll]] for (int r = 0; r < DOWN; r += 4) left[r / 4] = left_staged[line][ROW_QUAD(r)];
    [[unroll]] for (int c = 0; c < ACROSS; c += 4) right[c / 4] = right_staged[line][COLUMN_QUAD(c)];
    FOR_EACH_SUM sums[r][c] = multiply_add(left[r / 4][r % 4], right[c / 4][c % 4], sums[r][c]);
  }
}

void give_sums(Tile tile) {
  [[unroll]] for (int r = 0; r < DOWN; ++r) [[unroll]] for (int c = 0; c < ACROSS; c += PACKET) {
    T packet[PACKET];
    [[unroll]] for (int i = 0; i < PACKET; ++i) packet[i] = sums[r][c + i];
    give(tile.batch, tile.row + 4 * ROW_QUAD(r) + r % 4, tile.column + 4 * COLUMN_QUAD(c) + c % 4,
         packet);
  }
}

#endif

void main() {
  read_arguments();
  if (GROUP >= args.items) return;
  Tile tile = tile_at(GROUP, ROWS, COLUMNS);
  FOR_EACH_SUM sums[r][c] = ZERO;
  left_fetch(tile.batch, tile.row, 0);
  right_fetch(tile.batch, tile.column, 0);
  [[dont_unroll]] for (uint k = 0; k < args.depth; k += TILE_DEPTH) {
    uint stage = k / TILE_DEPTH % STAGES;
    left_share(stage);
    right_share(stage);
    barrier();
    left_fetch(tile.batch, tile.row, k + TILE_DEPTH);
    right_fetch(tile.batch, tile.column, k + TILE_DEPTH);
    accumulate(stage);
    if (STAGES == 1) barrier();
  }
  give_sums(tile);
}
