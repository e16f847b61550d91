// Folds positions [start, end) of a segment, for a packet of columns, in lines.comp. A position
// names a row of TABLE, itself or through ROWS. csrc/ops/segments.cpp says what CHUNKS are.
#if defined(OP_segment_sum)
#define COMBINE SUM
#elif defined(OP_segment_product)
#define COMBINE PRODUCT
#elif defined(OP_segment_maximum)
#define COMBINE MAXIMUM
#else
#define COMBINE MINIMUM
#endif
#include "lib/combine.glsl"

#ifdef OP_chunk_ends
T op(T start, T end, int starts_before, int starts_before_end) {
  return starts_before == starts_before_end ? end : start;
}
#else

#define EACH_COLUMN [[unroll]] for (int c = 0; c < PACKET; ++c)

T totals[PACKET];

#ifdef WINNERS
TYPE_1 winners[PACKET];

// As on the CPU, a NaN wins only if it leads its segment.
void absorb(int c, T x, int64_t row, bool may_lead) {
  bool leads = both(winners[c] < 0, either(may_lead, !is_nan(x)));
  bool wins = both(row >= 0, either(leads, is_less(totals[c], x)));
  totals[c] = wins ? x : totals[c];
  winners[c] = wins ? TYPE_1(row) : winners[c];
}
#else
void absorb(int c, T x, int64_t row, bool may_lead) { totals[c] = combine(totals[c], x); }
#endif

void begin(T initial) {
#ifdef EARLIER
  FETCH(EARLIER, 0);
  totals = VALUES_OF(EARLIER);
#else
  EACH_COLUMN totals[c] = initial;
#endif
#if defined(EARLIER_WINNERS)
  FETCH(EARLIER_WINNERS, 0);
  winners = VALUES_OF(EARLIER_WINNERS);
#elif defined(WINNERS)
  EACH_COLUMN winners[c] = -1;
#endif
}

void absorb_position(int position, int64_t first_row, int64_t skipped, bool may_lead) {
#ifdef ROWS
  int64_t row = AT(ROWS, position);
  if (either(row == skipped, uint64_t(row - first_row) >= uint64_t(LENGTH(TABLE)))) return;
#else
  int64_t row = first_row + position;
#endif
  FETCH(TABLE, row - first_row);
#ifdef FACTORS
  T factor = AT(FACTORS, position);
  EACH_COLUMN VALUES_OF(TABLE)[c] *= factor;
#endif
  EACH_COLUMN absorb(c, VALUES_OF(TABLE)[c], row, may_lead);
}

#ifdef CHUNKS
void absorb_chunk(int chunk) {
  FETCH(CHUNKS, chunk);
#ifdef WINNERS
  FETCH(CHUNK_WINNERS, chunk);
  EACH_COLUMN absorb(c, VALUES_OF(CHUNKS)[c], VALUES_OF(CHUNK_WINNERS)[c], false);
#else
  EACH_COLUMN absorb(c, VALUES_OF(CHUNKS)[c], 0, false);
#endif
}
#endif

// A `chunk_shift` of 0 says that the segments are the chunks.
void op(int64_t start, int64_t end, int64_t count, T initial, int64_t first_row, int64_t skipped,
        int positions, int chunk_shift) {
  begin(initial);
  int first = int(clamp(start, 0l, int64_t(positions)));
  int last = int(clamp(end, 0l, int64_t(positions)));
  for (int position = first; position < last;) {
#ifdef CHUNKS
    int chunk = 1 << chunk_shift;
    if (both(both(position > first, (position & (chunk - 1)) == 0), chunk <= last - position)) {
      absorb_chunk(position >> chunk_shift);
      position += chunk;
    } else
#endif
    absorb_position(position++, first_row, skipped, chunk_shift != 0);
  }
  // Mesa 22.3 also divides some totals whose count is 0.
  [[dont_flatten]] if (count > 1) {
    EACH_COLUMN totals[c] = divide(totals[c], max(T(count), T(1)));
  }
  VALUES_OF(TOTALS) = totals;
  STORE(TOTALS, 0);
#ifdef WINNERS
  VALUES_OF(WINNERS) = winners;
  STORE(WINNERS, 0);
#endif
}
#endif
