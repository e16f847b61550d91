// Attention for a software device. An invocation keeps whole rows and their sums, and all read the
// same streamed element at once, which is the one kind of load that lavapipe does fast.
#include "lib/attention_operands.glsl"

real own[2][ROWS][WIDTH];
real totals[2][ROWS][WIDTH];

#define DEFINE_ELEMENT_READER(name, slot, side)                                           \
  OFFSET name##_rows[COLUMNS];                                                            \
  real name(int c, int feature) {                                                         \
    int stride = IS_PACKED(slot) ? ELEMENT_BYTES : args.strides[slot][2];                 \
    int offset = min(feature, int(depth_of(side)) - 1) * stride;                          \
    real element = DECODE_T(LOAD_RAW(ELEMENT_BYTES, slot, name##_rows[c] + offset));      \
    return feature < depth_of(side) ? element : 0;                                        \
  }

DEFINE_ELEMENT_READER(element_a, STREAMED_A, A)
DEFINE_ELEMENT_READER(element_b, STREAMED_B, B)
#define STREAMED(side, c, feature) (side == A ? element_a(c, feature) : element_b(c, feature))

void begin(uint first) {
  EACH(side, 2) EACH(r, ROWS) EACH(q, WIDTH / 4) {
    real4 quad = own_quad(side, r, 4 * q);
    EACH(i, 4) {
      own[side][r][4 * q + i] = quad[i];
      totals[side][r][4 * q + i] = 0;
    }
  }
}

void advance(uint first) {
  EACH(c, COLUMNS) {
    Row row = streamed_row(first + c);
    element_a_rows[c] = ROW_OFFSET(STREAMED_A, row);
    element_b_rows[c] = ROW_OFFSET(STREAMED_B, row);
  }
}

Weights products(int side, uint first) {
  Weights sums;
  EACH(r, ROWS) EACH(c, COLUMNS) sums[r][c] = 0;
  EACH(f, WIDTH) EACH(c, COLUMNS) {
    real element = STREAMED(side, c, f);
    EACH(r, ROWS) sums[r][c] += own[side][r][f] * element;
  }
  return sums;
}

void accumulate(int side, uint first, Weights weights) {
  EACH(f, WIDTH) EACH(c, COLUMNS) {
    real element = STREAMED(side, c, f);
    EACH(r, ROWS) totals[side][r][f] += weights[r][c] * element;
  }
}

void rescale(PerRow factors) { EACH(r, ROWS) EACH(f, WIDTH) totals[B][r][f] *= factors[r]; }

void finish(int side, PerRow factors) {
  EACH(r, ROWS) EACH(q, WIDTH / 4) {
    real4 quad;
    EACH(i, 4) quad[i] = totals[side][r][4 * q + i];
    write_quad(side, r, 4 * q, quad * factors[r]);
  }
}

#define team_max(x) (x)
#define team_sum(x) (x)
#define ANY(condition) (condition)

#include "lib/attention.glsl"
