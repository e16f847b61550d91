// Functions of the sorted order that need no sort. lib/accumulator.glsl describes the reductions.
#include "lib/sort_key.glsl"

#ifdef OP_quantile
T op(T q) {
  const Key KEY_OF_ONE = KEY_SIGN + Key(REAL_BITS == 64 ? 0x3ff0000000000000ul : 0x3f800000ul);
  if (key_of(q) < KEY_SIGN || key_of(q) > KEY_OF_ONE) report_fault(BAD_VALUE);
  return q;
}
#endif

#ifdef OP_first_key
// The key of the element that a sort would put first, as a signed integer.
Part[1] identity() { return Part[1](Part(~KEY_SIGN)); }
Part[1] lift(T x, int descending) {
  return Part[1](Part(directed(key_of(x), descending) ^ KEY_SIGN));
}
Part[1] merge(Part[1] a, Part[1] b) { return Part[1](min(a[0], b[0])); }
Part finish(Part[1] first, int unused) { return first[0]; }
#endif

#if defined(OP_key_digit) || defined(OP_position_digit)
// Finds the next digit, in base PARTS + 1, of the number that has a given rank in its row. Part d
// counts the numbers that are no larger than the known digits followed by d.
#if REAL_BITS == 64
#define Digits int64_t
#else
#define Digits int
#endif

Accumulator identity() {
  Accumulator none;
  [[unroll]] for (int d = 0; d < PARTS; ++d) none[d] = 0;
  return none;
}

Accumulator tally(Key digits, Key known) {
  Accumulator counts;
  [[unroll]] for (int d = 0; d < PARTS; ++d) counts[d] = int(digits <= known * (PARTS + 1) + d);
  return counts;
}

#ifdef OP_key_digit
Accumulator lift(T x, Digits known, int shift) { return tally(key_of(x) >> shift, Key(known)); }
#else
// Among the elements with this key, the position decides.
Accumulator lift(T x, Digits known, Digits key, int shift, int position) {
  Key of_others = key_of(x) < Key(key) ? Key(0) : ~Key(0);
  return tally(key_of(x) == Key(key) ? Key(position >> shift) : of_others, Key(known));
}
#endif

Accumulator merge(Accumulator a, Accumulator b) {
  [[unroll]] for (int d = 0; d < PARTS; ++d) a[d] += b[d];
  return a;
}

Digits finish(Accumulator counts, Digits known, int64_t rank) {
  Digits digits = known * (PARTS + 1);
  [[unroll]] for (int d = 0; d < PARTS; ++d) digits += int(counts[d] <= rank);
  return digits;
}
#endif
