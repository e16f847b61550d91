// Distributions that take one word for each element, and permutations.
#include "lib/random.glsl"

#if defined(OP_uniform) || defined(OP_rrelu)
// Rounding may reach `to`, which the range leaves out.
T uniform_between(Word word, T from, T to) {
  precise T value = from + unit_step(word) * (to - from);
  T rounded = ROUND_TO_DTYPE(value);
  return rounded == to ? from : rounded;
}
#endif

#ifdef OP_uniform
T op(Draw, T from, T to) { return uniform_between(random_word(DRAW), from, to); }
#endif

#ifdef OP_normal
T op(Draw, T mean, T deviation) { return mean + deviation * standard_normal(DRAW); }
#endif

// No draw: the check that the tensor forms of `normal` make.
#ifdef OP_normal_std
T op(T deviation) {
  if (!is_less_equal(T(0), deviation)) report_fault(BAD_VALUE);
  return deviation;
}
#endif

#ifdef OP_log_normal
T op(Draw, T mean, T deviation) { return exponential(mean + deviation * standard_normal(DRAW)); }
#endif

#ifdef OP_exponential
T op(Draw, T mean, T least) { return mean * max(standard_exponential(random_word(DRAW)), least); }
#endif

#ifdef OP_geometric
T op(Draw, T mean) { return max(ceil(mean * standard_exponential(random_word(DRAW))), 1); }
#endif

#ifdef OP_cauchy
T op(Draw, T median, T width) {
  real2 direction = random_direction(random_word(DRAW));
  return median + width * (direction.y / direction.x);
}
#endif

// A range of 0 stands for 2^64.
#ifdef OP_random
T op(Draw, T first, uint64_t range) {
  Word word = random_word(DRAW);
  return first + T(range == 0 ? word : multiply_high(word, range));
}
#endif

// From 128 bits, since 64 would favour some numbers of so wide a range.
#ifdef OP_random_wide
T op(Draw, T first, uint64_t range) {
  Block words = words_of(philox(seed, offset, uint64_t(index)));
  bool carry = words.x * range > ~multiply_high(words.y, range);
  return first + T(multiply_high(words.x, range)) + T(carry);
}
#endif

#ifdef OP_bernoulli
bool op(Draw, T p) {
  if (!both(p >= 0, p <= 1)) report_fault(BAD_VALUE);
  return open_unit(random_word(DRAW)) < p;
}
#endif

#if defined(OP_native_dropout) || defined(OP_native_dropout_backward)
// A product, so that a NaN stays one where it is dropped.
T masked(T x, T mask, T factor) {
  precise T product = x * mask * factor;
  return product;
}
#endif

#ifdef OP_native_dropout
T op(Draw, T x, T p_kept, T factor, out int kept) {
  kept = int(open_unit(random_word(DRAW)) < p_kept);
  return masked(x, to_float(kept), factor);
}
#endif

#ifdef OP_native_dropout_backward
T op(T gradient, T mask, T factor) { return masked(gradient, mask, factor); }
#endif

#ifdef OP_rrelu
T op(Draw, T x, T lower, T upper, out T slope) {
  T drawn = uniform_between(random_word(DRAW), lower, upper);
  bool negative = is_less_equal(x, T(0));
  slope = negative ? drawn : 1;
  return negative ? x * drawn : x;
}
#endif

// A keyed Feistel network permutes a table of `rows` rows of 2^shift places, which has at least n.
// Repeating it until the place is below n permutes those, with no sorting.
#ifdef OP_randperm
// The finaliser of MurmurHash3.
uint scramble(uint x) {
  x = (x ^ (x >> 16)) * 0x85ebca6bu;
  x = (x ^ (x >> 13)) * 0xc2b2ae35u;
  return x ^ (x >> 16);
}

T op(Draw, T n, int shift, int rows) {
  uvec4 keys = philox(seed, offset, 0);
  uint mask = (1u << shift) - 1, row = uint(index >> shift), column = uint(index) & mask;
  T place;
  do {
    [[unroll]] for (uint turn = 0; turn < 12; turn += 2) {
      column = (column + scramble(row + keys[turn % 4] + turn * 0x9e3779b9u)) & mask;
      row += multiply_high(scramble(column + keys[turn % 4 + 1] + turn * 0x9e3779b9u), uint(rows));
      row = min(row, row - rows);
    }
    place = (T(row) << shift) | T(column);
  } while (place >= n);
  return place;
}
#endif
