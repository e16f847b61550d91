// The random numbers of compiled graphs, where each operator has a seed of its own.
#include "lib/random.glsl"

int64_t last_seed = 0;

uint64_t key_of(int64_t seed) {
  uint64_t stale = seed == last_seed ? 0ul : ~0ul;
  random_word_block |= stale;
  standard_normal_block |= stale;
  last_seed = seed;
  return uint64_t(seed);
}

#ifdef OP_rand
T op(int64_t seed, int64_t index) { return unit_step(random_word(index, key_of(seed), 0ul)); }
#endif

#ifdef OP_randn
T op(int64_t seed, int64_t index) { return standard_normal(index, key_of(seed), 0ul); }
#endif
