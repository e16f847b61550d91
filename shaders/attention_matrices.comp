// Attention on tensor cores. A subgroup keeps its own rows and their sums in cooperative matrices.
// With a MATRIX_RUN, as in csrc/kernels/matrix_layout.h, an invocation's scores and weights are its
// elements of those matrices. Without one they pass through shared memory that only that subgroup
// touches. So do the own rows then, at each step: RDNA 3 repeats a factor in every 16 lanes, and
// has no room to keep them as matrices.
#include "lib/attention_operands.glsl"

const int SUBGROUP_TEAMS = SUBGROUP_SIZE / TEAM;
const int SUBGROUP_ROWS = SUBGROUP_TEAMS * ROWS;
const int DOWN = SUBGROUP_ROWS / MATRIX_M;
const int SHARE = MATRIX_RUN != 0 ? 8 : COLUMNS;  // A member's columns of an exchange.
const int PORTION = TEAM * SHARE;
const int PORTIONS = (WIDTH + PORTION - 1) / PORTION;
// Mesa unrolls no loop around one whose bound it does not know.
#define EACH_IN_PORTION(index, side) \
  EACH(index, PORTION / side) if (portion * PORTION + index * side < WIDTH)

// Each row has 16 bytes of padding, which puts its neighbours in other banks.
const int PITCH = PORTION / 4 + 1;
shared uvec4 exchange[BLOCK * PITCH];  // A PORTION of floats or halves for each own row.
const int TILE_PITCH = WIDTH / 4 + 2;
shared uvec2 tiles[2 * STEP * TILE_PITCH];  // Both sides of the streamed rows.

#define OWN_WORDS(r, per_word)                                                              \
  ((gl_SubgroupID * SUBGROUP_ROWS + r * SUBGROUP_TEAMS + gl_SubgroupInvocationID / TEAM) * PITCH + \
   MEMBER * (SHARE / per_word))
#define EXCHANGED(down, word) \
  exchange, (gl_SubgroupID * SUBGROUP_ROWS + down * MATRIX_M) * PITCH + word, PITCH
#define TILE_WORD(side, row, feature) ((side * STEP + row) * TILE_PITCH + (feature) / 4)
#define BY_ROWS gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMNS gl_CooperativeMatrixLayoutColumnMajor

#define Halves uvec4[ROWS][SHARE / 8]
Halves own_halves[2][PORTIONS];
LeftMatrix own[2][DOWN][WIDTH / MATRIX_K];
SumMatrix totals[2][DOWN][WIDTH / MATRIX_N];

// The next step's rows wait in registers, so that their loads overlap this step's arithmetic.
const int TILE_QUADS = STEP * WIDTH / 4;
const int TURNS = (TILE_QUADS + WORKGROUP - 1) / WORKGROUP;
uvec2 ahead[2][TURNS];

uvec2 row_and_feature(int turn) {
  uint quad = min(turn * WORKGROUP + LANE, TILE_QUADS - 1);
  return uvec2(quad / (WIDTH / 4), quad % (WIDTH / 4) * 4);
}

#define READ_HALVES(slot, side, row, feature)                                      \
  (IS_PACKED(slot) ? mix(uvec4(0), LOAD_QUAD(slot, 8, row, feature, depth_of(side)), \
                         bvec4(FULL_WIDTH != 0 || feature < depth_of(side)))       \
                   : encode_quad(streamed_quad(side, row, feature)))

void read_ahead(uint first) {
  EACH(turn, TURNS) {
    uvec2 place = row_and_feature(turn);
    Row row = streamed_row(first + place.x);
    ahead[A][turn] = READ_HALVES(STREAMED_A, A, row, place.y).xy;
    ahead[B][turn] = READ_HALVES(STREAMED_B, B, row, place.y).xy;
  }
}

// The column of the scores that a step's row takes, so that it falls to the member that expects it.
uint column_for(uint row) {
  const uint RUN = MATRIX_RUN != 0 ? MATRIX_RUN : COLUMNS;
  return (row % COLUMNS / RUN * TEAM + row / COLUMNS) * RUN + row % RUN;
}

void advance(uint first) {
  barrier();
  EACH(side, 2) EACH(turn, TURNS) {
    uvec2 place = row_and_feature(turn);
    tiles[TILE_WORD(side, column_for(place.x), place.y)] = ahead[side][turn];
  }
  barrier();
  read_ahead(first + STEP);
}

Halves halves_of(Weights x) {
  Halves halves;
  EACH(r, ROWS) EACH(w, SHARE / 8) {
    halves[r][w] =
        uvec4(encode_quad(quad_of(x, r, 8 * w)).xy, encode_quad(quad_of(x, r, 8 * w + 4)).xy);
  }
  return halves;
}

void give_halves(Halves halves) {
  subgroupBarrier();
  EACH(r, ROWS) EACH(w, SHARE / 8) exchange[OWN_WORDS(r, 8) + w] = halves[r][w];
  subgroupBarrier();
}

Weights take_floats() {
  Weights x;
  subgroupBarrier();
  EACH(r, ROWS) EACH(w, SHARE / 4) {
    vec4 quad = uintBitsToFloat(exchange[OWN_WORDS(r, 4) + w]);
    EACH(i, 4) x[r][4 * w + i] = quad[i];
  }
  subgroupBarrier();
  return x;
}

void make_own_matrices(int side, int portion) {
  give_halves(own_halves[side][portion]);
  EACH(down, DOWN) EACH_IN_PORTION(k, MATRIX_K) {
    coopMatLoad(own[side][down][portion * PORTION / MATRIX_K + k], EXCHANGED(down, k * MATRIX_K / 8),
                BY_ROWS);
  }
}

void load_own(int side) {
  EACH(portion, PORTIONS) {
    Weights x;
    EACH(r, ROWS) EACH(q, SHARE / 4) {
      vec4 quad = own_quad(side, r, portion * PORTION + MEMBER * SHARE + 4 * q);
      EACH(i, 4) x[r][4 * q + i] = quad[i];
    }
    own_halves[side][portion] = halves_of(x);
    if (MATRIX_RUN != 0) make_own_matrices(side, portion);
  }
}

void begin(uint first) {
  read_ahead(first);
  load_own(A);
#ifndef OP_forward
  load_own(B);
#endif
  EACH(side, 2) EACH(down, DOWN) EACH(n, WIDTH / MATRIX_N) totals[side][down][n] = SumMatrix(0);
}

#if MATRIX_RUN
const int HELD_ROWS = MATRIX_M / SUBGROUP_TEAMS;
const int HELD_COLUMNS = MATRIX_N / TEAM;
#define ELEMENT(matrices, r, c) \
  matrices[r / HELD_ROWS][(c / MATRIX_RUN * HELD_ROWS + r % HELD_ROWS) * MATRIX_RUN + c % MATRIX_RUN]
#define EACH_HELD EACH(r, ROWS) EACH(c, HELD_COLUMNS)
#endif

Weights products(int side, uint first) {
  SumMatrix sums[STEP / MATRIX_N][DOWN];
  EACH(n, STEP / MATRIX_N) EACH(down, DOWN) sums[n][down] = SumMatrix(0);
  EACH(k, WIDTH / MATRIX_K) {
    if (MATRIX_RUN == 0 && k * MATRIX_K % PORTION == 0) {
      make_own_matrices(side, k * MATRIX_K / PORTION);
    }
    EACH(n, STEP / MATRIX_N) {
      RightMatrix streamed;
      coopMatLoad(streamed, tiles, TILE_WORD(side, n * MATRIX_N, k * MATRIX_K), TILE_PITCH,
                  BY_COLUMNS);
      EACH(down, DOWN) sums[n][down] = coopMatMulAdd(own[side][down][k], streamed, sums[n][down]);
    }
  }
  Weights scores;
  if (MATRIX_RUN == 0) subgroupBarrier();
  EACH(n, STEP / MATRIX_N) {
#if MATRIX_RUN
    EACH_HELD scores[r][n * HELD_COLUMNS + c] = ELEMENT(sums[n], r, c);
#else
    EACH(down, DOWN) coopMatStore(sums[n][down], EXCHANGED(down, n * MATRIX_N / 4), BY_ROWS);
#endif
  }
  return MATRIX_RUN != 0 ? scores : take_floats();
}

void accumulate(int side, uint first, Weights weights) {
  if (MATRIX_RUN == 0) give_halves(halves_of(weights));
  EACH(k, STEP / MATRIX_K) {
    LeftMatrix factors[DOWN];
#if MATRIX_RUN
    EACH_HELD ELEMENT(factors, r, c) = Half(weights[r][k * HELD_COLUMNS + c]);
#else
    EACH(down, DOWN) coopMatLoad(factors[down], EXCHANGED(down, k * MATRIX_K / 8), BY_ROWS);
#endif
    EACH(n, WIDTH / MATRIX_N) {
      RightMatrix streamed;
      coopMatLoad(streamed, tiles, TILE_WORD(side, k * MATRIX_K, n * MATRIX_N), TILE_PITCH, BY_ROWS);
      EACH(down, DOWN) {
        totals[side][down][n] = coopMatMulAdd(factors[down], streamed, totals[side][down][n]);
      }
    }
  }
}

void rescale(PerRow factors) {
  SumMatrix spread[DOWN];
#if MATRIX_RUN
  EACH_HELD ELEMENT(spread, r, c) = factors[r];
#else
  EACH(r, ROWS) EACH(w, min(COLUMNS, MATRIX_N) / 4) {
    exchange[OWN_WORDS(r, 4) + w] = uvec4(floatBitsToUint(factors[r]));
  }
#if SOFTWARE_DEVICE
  // Lavapipe takes any barrier for the whole workgroup's, and only some subgroups come here.
  subgroupMemoryBarrierShared();
#else
  subgroupBarrier();
#endif
  EACH(down, DOWN) coopMatLoad(spread[down], EXCHANGED(down, 0), BY_ROWS);
#endif
  EACH(down, DOWN) EACH(n, WIDTH / MATRIX_N) totals[B][down][n] = totals[B][down][n] * spread[down];
}

void finish(int side, PerRow factors) {
  subgroupBarrier();
  EACH(portion, PORTIONS) {
    EACH(down, DOWN) EACH_IN_PORTION(n, MATRIX_N) {
      coopMatStore(totals[side][down][portion * PORTION / MATRIX_N + n],
                   EXCHANGED(down, n * MATRIX_N / 4), BY_ROWS);
    }
    Weights x = take_floats();
    EACH(r, ROWS) EACH(q, SHARE / 4) {
      uint feature = portion * PORTION + MEMBER * SHARE + 4 * q;
      write_quad(side, r, feature, quad_of(x, r, 4 * q) * factors[r]);
    }
  }
}

PerRow across_team(PerRow x, bool largest) {
  EACH(r, ROWS) EACH(bit, findMSB(TEAM)) {
    float other = subgroupShuffleXor(x[r], 1 << bit);
    x[r] = largest ? max(x[r], other) : x[r] + other;
  }
  return x;
}

#define team_max(x) across_team(x, true)
#define team_sum(x) across_team(x, false)
#define ANY(condition) subgroupAny(condition)

#include "lib/attention.glsl"
