// Attention for a GPU without tensor cores, or with few queries, or with heads of any size. Both
// factors of a product pass through shared memory a CHUNK of features at a time, and an invocation
// sums one quad of each chunk.
#include "lib/attention_operands.glsl"

const int CHUNK = 4 * TEAM;

// A quad of padding after each invocation's rows puts those of its neighbours in other banks.
shared real4 left[BLOCK * (STEP / 4) + TEAMS];  // The own rows' chunk, or their weights.
shared real4 right[STEP * TEAM + TEAM];
#define LEFT(r, quad) left[(TEAM_INDEX * ROWS + r) * (STEP / 4) + TEAM_INDEX + quad]
#define RIGHT(row, quad) right[(row) * TEAM + (row) / COLUMNS + quad]

real4 totals[2][ROWS][WIDTH / CHUNK];

void begin(uint first) {
  EACH(side, 2) EACH(r, ROWS) EACH(chunk, WIDTH / CHUNK) totals[side][r][chunk] = real4(0);
}

void advance(uint first) {}

void stage(int side, uint first, uint feature) {
  EACH(turn, STEP / TEAMS) {
    uint row = turn * TEAMS + TEAM_INDEX;
    RIGHT(row, MEMBER) = streamed_quad(side, streamed_row(first + row), feature + 4 * MEMBER);
  }
}

Weights products(int side, uint first) {
  Weights sums;
  EACH(r, ROWS) EACH(c, COLUMNS) sums[r][c] = 0;
  for (uint feature = 0; feature < depth_of(side); feature += CHUNK) {
    barrier();
    EACH(r, ROWS) LEFT(r, MEMBER) = own_quad(side, r, feature + 4 * MEMBER);
    stage(side, first, feature);
    barrier();
    for (int q = 0; q < TEAM; ++q) {
      real4 own[ROWS];
      EACH(r, ROWS) own[r] = LEFT(r, q);
      EACH(c, COLUMNS) {
        real4 streamed = RIGHT(MEMBER * COLUMNS + c, q);
        EACH(r, ROWS) EACH(i, 4) sums[r][c] += own[r][i] * streamed[i];
      }
    }
  }
  return sums;
}

void accumulate(int side, uint first, Weights weights) {
  EACH(chunk, WIDTH / CHUNK) {
    barrier();
    if (chunk == 0) {
      EACH(r, ROWS) EACH(q, COLUMNS / 4) {
        LEFT(r, MEMBER * (COLUMNS / 4) + q) = quad_of(weights, r, 4 * q);
      }
    }
    stage(side, first, first_feature + chunk * CHUNK);
    barrier();
    // Mesa unrolls no loop around this one, and would look `chunk` up at every step.
    real4 sums[ROWS];
    EACH(r, ROWS) sums[r] = totals[side][r][chunk];
    for (uint q = 0; q < STEP / 4; ++q) {
      real4 factors[ROWS];
      EACH(r, ROWS) factors[r] = LEFT(r, q);
      EACH(i, 4) {
        real4 streamed = RIGHT(4 * q + i, MEMBER);
        EACH(r, ROWS) sums[r] += factors[r][i] * streamed;
      }
    }
    EACH(r, ROWS) totals[side][r][chunk] = sums[r];
  }
}

void rescale(PerRow factors) {
  EACH(r, ROWS) EACH(chunk, WIDTH / CHUNK) totals[B][r][chunk] *= factors[r];
}

void finish(int side, PerRow factors) {
  EACH(r, ROWS) EACH(chunk, WIDTH / CHUNK) {
    uint feature = first_feature + chunk * CHUNK + 4 * MEMBER;
    write_quad(side, r, feature, totals[side][r][chunk] * factors[r]);
  }
}

// ROWS is at most four, so a quad carries a member's values to its team.
PerRow across_team(PerRow x, bool largest) {
  real4 quad = real4(0);
  EACH(r, ROWS) quad[r] = x[r];
  barrier();
  LEFT(0, MEMBER) = quad;
  barrier();
  quad = LEFT(0, 0);
  for (int member = 1; member < TEAM; ++member) {
    quad = largest ? max(quad, LEFT(0, member)) : quad + LEFT(0, member);
  }
  EACH(r, ROWS) x[r] = quad[r];
  return x;
}

#define team_max(x) across_team(x, true)
#define team_sum(x) across_team(x, false)
#define ANY(condition) (condition)

#include "lib/attention.glsl"
