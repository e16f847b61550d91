// Attention and its gradients, with no matrix of weights in memory (Dao et al., 2022).
//
//   Pass              Multiplies                     Sums
//   forward           scores = Q K'                  O = weights V
//   query_gradients   scores, and slopes = dO V'     dQ = changes K
//   key_gradients     the same two, transposed       dK = changes' Q, and dV = weights' dO
//   score_gradients   as query_gradients             nothing: it writes the changes
//
// The changes are the scores' gradient, weights * (slopes - delta), where delta = dO . O.
//
// A strategy includes lib/attention_operands.glsl, defines these, and then includes this file:
//   begin(first)                     before the first step, with all sums zero
//   advance(first)                   before each step
//   Weights products(side, first)    of this invocation's own and streamed rows
//   accumulate(side, first, weights) adds the weighted streamed rows to the own rows' sums
//   rescale(factors)                 multiplies the sums of side B
//   finish(side, factors)            writes the sums, multiplied
//   PerRow team_max(x), team_sum(x)
//   ANY(condition)                   true for all that must rescale() together, if it is for one

#define SCORE_SCALE real2(SIDE_INPUTS(0)).x
#define KEPT_SCALE real2(SIDE_INPUTS(0)).y

// A row's weights are relative to its top, which follows the largest score only once that is so
// far ahead. Few steps then rescale the sums, and the weights still fit a half.
const real SLACK = 5;

real weight_of(real score, real top) {
#if REAL_BITS == 64
  return exponential(score - top);
#else
  precise real distance = score - top;  // A mask may put both near LOWEST_FINITE.
  return exp2(distance * LOG2_E);
#endif
}

PerRow all_rows(real x) {
  PerRow rows;
  EACH(r, ROWS) rows[r] = x;
  return rows;
}

// The first streamed row that an own row sees, and one past the last.
uvec2 visible(Row own) {
  int position = int(own.position), count = int(args.streamed_rows);
  return OWNS_KEYS == 1 ? uvec2(clamp(position - args.diagonal, 0, count) * args.heads, count)
                        : uvec2(0, clamp(position + args.diagonal + 1, 0, count));
}

uint streamed_index(uint first, int c) { return first + MEMBER * COLUMNS + c; }

#if OWNS_KEYS
#define QUERY_ROW(first, r, c) streamed_row(streamed_index(first, c))
#define KEY_POSITION(first, r, c) own_rows[r].position
#else
#define QUERY_ROW(first, r, c) own_rows[r]
#define KEY_POSITION(first, r, c) streamed_index(first, c)
#endif

#if MASK_QUAD_BYTES == 4
#define DECODE_MASK decode_bool
#define BIAS_OF(x) ((x) != 0 ? real(0) : -INFINITY)
#else
#define DECODE_MASK(raw) (MASK_QUAD_BYTES == 16 ? decode_float32(raw) : DECODE_T(raw))
#define BIAS_OF(x) (x)
#endif

#if MASK_QUAD_BYTES == 0
void add_mask(uint first, inout Weights scores) {}
#elif OWNS_KEYS
void add_mask(uint first, inout Weights scores) {
  EACH(c, COLUMNS) EACH(r, ROWS) {
    Row query = QUERY_ROW(first, r, c);
    scores[r][c] += BIAS_OF(LOAD_AT(MASK, OFFSET_OF(MASK, query, KEY_POSITION(first, r, c))));
  }
}
#else
DEFINE_READER(read_mask, MASK, MASK_QUAD_BYTES, DECODE_MASK)
void add_mask(uint first, inout Weights scores) {
  EACH(r, ROWS) EACH(q, COLUMNS / 4) {
    real4 quad = read_mask(own_rows[r], streamed_index(first, 4 * q), args.streamed_rows);
    EACH(i, 4) scores[r][4 * q + i] += BIAS_OF(quad[i]);
  }
}
#endif

Weights scores_of(uint first) {
  Weights scores = products(A, first);
  EACH(r, ROWS) EACH(c, COLUMNS) scores[r][c] *= SCORE_SCALE;
  add_mask(first, scores);
  // Most steps are visible as a whole, and tensor cores leave no time for needless tests.
  bool is_whole = both(visible(own_row(first_own + BLOCK - 1)).x <= first,
                       visible(own_row(first_own)).y >= first + STEP);
  [[dont_flatten]] if (COOPERATIVE != 0 && is_whole) return scores;
  EACH(r, ROWS) {
    ivec2 seen = ivec2(visible(own_rows[r]) - streamed_index(first, 0));
    EACH(c, COLUMNS) {
      scores[r][c] = both(OWNS_KEYS == 0 || c >= seen.x, c < seen.y) ? scores[r][c] : -INFINITY;
    }
  }
  return scores;
}

#if DROPOUT
uint64_t seed;
uint first_head;
uvec3 drawn_for = uvec3(~0u);
uvec4 drawn;

// A block of random bits decides for two queries and four keys, and so serves either kind of pass.
bool is_kept(uint first, int r, int c) {
  Row row = QUERY_ROW(first, r, c);
  uint query = args.first_query + row.position, key = args.first_key + KEY_POSITION(first, r, c);
  uvec3 block = uvec3(key / 4, query / 2, first_head + row.head);
  [[dont_flatten]] if (block != drawn_for) drawn = philox(seed, block.z, packUint2x32(block.xy));
  drawn_for = block;
  uvec2 pair = (key & 2) != 0 ? drawn.zw : drawn.xy;
  return (((key & 1) != 0 ? pair.y : pair.x) >> query % 2 * 16 & 0xffffu) >= args.dropped;
}
#else
bool is_kept(uint first, int r, int c) { return true; }
#endif

#ifdef OP_forward

PerRow tops = all_rows(LOWEST_FINITE);
PerRow sums = all_rows(0);

void raise_tops(Weights scores) {
  PerRow peaks = all_rows(LOWEST_FINITE);
  EACH(r, ROWS) EACH(c, COLUMNS) peaks[r] = max(peaks[r], scores[r][c]);
  peaks = team_max(peaks);
  bool outgrown = false;
  EACH(r, ROWS) outgrown = either(outgrown, peaks[r] - tops[r] > SLACK);
  [[dont_flatten]] if (ANY(outgrown)) {
    PerRow factors;
    EACH(r, ROWS) {
      real top = max(tops[r], peaks[r]);
      factors[r] = weight_of(tops[r], top);
      tops[r] = top;
      sums[r] *= factors[r];
    }
    rescale(factors);
  }
}

void take_step(uint first) {
  Weights weights = scores_of(first);
  raise_tops(weights);
  EACH(r, ROWS) EACH(c, COLUMNS) {
    real weight = weight_of(weights[r][c], tops[r]);
    sums[r] += weight;
    weights[r][c] = is_kept(first, r, c) ? weight : 0;
  }
  accumulate(B, first, weights);
}

// A row's statistics are its top and the inverse of its sum, which is zero if it sees no key.
void conclude() {
  PerRow factors = team_sum(sums);
  EACH(r, ROWS) {
    real inverse = factors[r] == 0 ? 0 : 1 / factors[r];
    if (MEMBER == 0 && first_feature == 0) write_a(r, 0, 2, real4(tops[r], inverse, 0, 0));
    factors[r] = inverse * KEPT_SCALE;
  }
  finish(B, factors);
}

#else

struct Summary {
  real top;
  real inverse;
  real delta;
};

Summary summary_of(Row query) {
  Summary summary;
  summary.top = LOAD_AT(STATISTICS, ROW_OFFSET(STATISTICS, query));
  summary.inverse = LOAD_AT(STATISTICS, ROW_OFFSET(STATISTICS, query) + REAL_BITS / 8);
  summary.delta = LOAD_AT(DELTA, ROW_OFFSET(DELTA, query));
  return summary;
}

Summary summaries[OWNS_KEYS == 1 ? COLUMNS : ROWS];

void take_step(uint first) {
  Weights weights = scores_of(first), changes = products(B, first);
#if OWNS_KEYS
  EACH(c, COLUMNS) summaries[c] = summary_of(QUERY_ROW(first, 0, c));
#endif
  EACH(r, ROWS) EACH(c, COLUMNS) {
    Summary summary = summaries[OWNS_KEYS == 1 ? c : r];
    real weight = weight_of(weights[r][c], summary.top) * summary.inverse;
    bool kept = is_kept(first, r, c);
    real slope = DROPOUT == 0 ? changes[r][c] : kept ? changes[r][c] * KEPT_SCALE : 0;
    changes[r][c] = weight * (slope - summary.delta);
    weights[r][c] = kept ? weight : 0;
  }
#ifdef OP_score_gradients
  EACH(r, ROWS) EACH(q, COLUMNS / 4) {
    write_a(r, streamed_index(first, 4 * q), args.streamed_rows, quad_of(changes, r, 4 * q));
  }
#else
  accumulate(A, first, changes);
  if (OWNS_KEYS == 1) accumulate(B, first, weights);
#endif
}

void conclude() {
#ifndef OP_score_gradients
  finish(A, all_rows(SCORE_SCALE));
  if (OWNS_KEYS == 1) finish(B, all_rows(KEPT_SCALE));
#endif
}

#endif

void main() {
  if (GROUP >= args.items) return;
  locate(GROUP, origins);
  LOAD_OWN(origins);
  uvec2 head_and_start = uvec2(OWN_INPUTS(0));
  // The blocks that see the most under a causal mask start first.
  uint block = GROUP % args.blocks;
  first_own = (OWNS_KEYS == 1 ? block : args.blocks - 1 - block) * BLOCK;
  first_feature = FULL_WIDTH != 0 ? 0 : GROUP / args.blocks % args.slices * WIDTH;
  EACH(r, ROWS) own_rows[r] = own_row(own_index(r));
#if DROPOUT
  seed = uint64_t(LOAD_AT(SEED, 0));
  first_head = head_and_start.x;
#endif
#if !defined(OP_forward) && !OWNS_KEYS
  EACH(r, ROWS) summaries[r] = summary_of(own_rows[r]);
#endif

  uint start = max(head_and_start.y, visible(own_row(first_own)).x / STEP * STEP);
  uint end = min(head_and_start.y + args.span, visible(own_row(first_own + BLOCK - 1)).y);
  begin(start);
  [[dont_unroll]] for (uint first = start; first < end; first += STEP) {
    advance(first);
    take_step(first);
  }
  conclude();
}
