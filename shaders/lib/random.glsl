// Random bits from Philox4x32-10 (Salmon et al., 2011), and the simplest variates. The key is the
// generator's seed, and the counter is its offset followed by the number of a block.
#include "lib/math.glsl"

// The parameters that csrc/kernels/random.cpp puts first, and the same as arguments.
#define Draw int64_t index, uint64_t seed, uint64_t offset
#define DRAW index, seed, offset

// A word is as wide as T.
#define Word UNSIGNED_T
const int WORDS_IN_BLOCK = 128 / REAL_BITS;

uvec4 philox(uint64_t seed, uint64_t offset, uint64_t block) {
  uvec2 key = unpackUint2x32(seed);
  uvec4 state = uvec4(unpackUint2x32(offset), unpackUint2x32(block));
  [[unroll]] for (int turn = 0; turn < 10; ++turn) {
    uvec2 high, low;
    umulExtended(state.zx, uvec2(0xcd9e8d57u, 0xd2511f53u), high, low);
    high ^= state.yw ^ key;
    state = uvec4(high.x, low.x, high.y, low.y);
    key += uvec2(0x9e3779b9u, 0xbb67ae85u);
  }
  return state;
}

#if REAL_BITS == 64
#define Block u64vec2
Block words_of(uvec4 bits) { return PACK_16(bits); }
#else
#define Block uvec4
Block words_of(uvec4 bits) { return bits; }
#endif

#define PICK(values, k) \
  ((k & 2) != 0 ? ((k & 1) != 0 ? values[WORDS_IN_BLOCK - 1] : values[WORDS_IN_BLOCK - 2]) \
                : ((k & 1) != 0 ? values[1] : values[0]))

// Defines `Element name(Draw)`, this element's share of what `make` gives for its block. The
// elements of a packet follow each other, so most find their block ready.
#define SHARE_BLOCKS(Element, name, Values, make)                                 \
  Values name##_values;                                                           \
  uint64_t name##_block = ~0ul;                                                   \
  Element name(Draw) {                                                            \
    uint64_t block = uint64_t(index) / WORDS_IN_BLOCK;                            \
    [[dont_flatten]] if (block != name##_block) {                                 \
      name##_values = make(words_of(philox(seed, offset, block)));                \
    }                                                                             \
    name##_block = block;                                                         \
    uint k = uint(index) % WORDS_IN_BLOCK;                                        \
    return PICK(name##_values, k);                                                \
  }

SHARE_BLOCKS(Word, random_word, Block, Block)

// Four words for each attempt of a sampler that may reject them.
Word[4] attempt_words(Draw, int attempt) {
  uint64_t block = uint64_t(index) | (uint64_t(attempt) << 56);
  Block first = words_of(philox(seed, offset, block));
#if REAL_BITS == 64
  Block second = words_of(philox(seed, offset, block | (1ul << 55)));
  return Word[4](first.x, first.y, second.x, second.y);
#else
  return Word[4](first.x, first.y, first.z, first.w);
#endif
}

// Every sampler accepts more than half of its attempts. Only NaN uses them up.
const int ATTEMPTS = 64;

uint multiply_high(uint a, uint b) {
  uint high, low;
  umulExtended(a, b, high, low);
  return high;
}

uint64_t multiply_high(uint64_t a, uint64_t b) {
  u64vec2 x = u64vec2(unpackUint2x32(a)), y = u64vec2(unpackUint2x32(b));
  uint64_t middle = x.y * y.x + (x.x * y.x >> 32);
  return x.y * y.y + (middle >> 32) + (x.x * y.y + (middle & 0xfffffffful) >> 32);
}

#if !IS_INTEGER
#include "lib/circle.glsl"

#define BELOW_ONE from_bits(bits_of(real(1)) - 1)

// In [0, 1), in equal steps.
real unit_step(Word word) {
  return real(SignedBits(word >> (REAL_BITS - MANTISSA - 1))) * power_of_two(-MANTISSA - 1);
}

// In (0, 1/2], from all bits but the top one, and so finer toward 0.
real half_open_unit(Word word) {
  return (real(SignedBits(word & ~SIGN_BIT)) + real(0.5)) * power_of_two(-REAL_BITS);
}

// In (0, 1), finer toward 0.
real open_unit(Word word) {
  return min(half_open_unit(word) + (SignedBits(word) < 0 ? real(0.5) : 0), BELOW_ONE);
}

// -log(u), where both u and 1 - u keep every bit. It is positive and finite.
real standard_exponential(Word word) {
  real v = half_open_unit(word);
  Pair u = SignedBits(word) < 0 ? Pair(v, 0) : exact_ordered_sum(1, -v);
  real2 terms = logarithm_terms(u.x, u.y / u.x);
  return -(terms.x + terms.y);
}

// Never on an axis.
real2 random_direction(Word word) {
  real steps = real(SignedBits(word | 4) >> 2);
  return point_on_circle(uint(word), steps * (PI * power_of_two(1 - REAL_BITS)));
}

// Box and Muller's transform.
real2 normal_pair(Word radius, Word angle) {
  return sqrt(2 * standard_exponential(radius)) * random_direction(angle);
}

#if REAL_BITS == 64
dvec2 normal_block(Block words) { return normal_pair(words.x, words.y); }
SHARE_BLOCKS(real, standard_normal, dvec2, normal_block)
#else
vec4 normal_block(Block words) {
  return vec4(normal_pair(words.x, words.y), normal_pair(words.z, words.w));
}
SHARE_BLOCKS(real, standard_normal, vec4, normal_block)
#endif
#endif
