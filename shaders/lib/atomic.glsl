// combine_atomically(offset, value), for an element of output 0. It needs only 32-bit atomics.
#define WORD_AT(offset) OUTPUT_WORD(4, 0, offset)

#if COMBINE == SUM && IS_INTEGER

void combine_atomically(int offset, T value) {
  uint before = atomicAdd(WORD_AT(offset), uint(value));
#if REAL_BITS == 64
  // Each carry out of the low word is seen by exactly one invocation.
  uint high = uint(value >> 32) + uint(before + uint(value) < before);
  if (high != 0) atomicAdd(WORD_AT(offset + 4), high);
#endif
}

#else

#if COMBINE == SUM
const uint NEUTRAL = 0x80000000u;
#elif COMBINE == PRODUCT
const uint NEUTRAL = IS_INTEGER != 0 ? 1u : 0x3f800000u;
#elif COMBINE == MAXIMUM
const uint NEUTRAL = IS_INTEGER != 0 ? 0x80000000u : 0xff800000u;
#else
const uint NEUTRAL = IS_INTEGER != 0 ? 0x7fffffffu : 0x7f800000u;
#endif

uint combine_words(uint a, uint b) {
  return ENCODE_T(combine(DECODE_T(as_raw(a)), DECODE_T(as_raw(b)))).x;
}

void combine_word(int offset, uint word) {
#ifdef FLOAT_ATOMICS
  atomicAdd(OUTPUT_FLOAT(0, offset), uintBitsToFloat(word));
#else
#if COMBINE == MAXIMUM || COMBINE == MINIMUM
  uint seen = WORD_AT(offset);
  if (combine_words(seen, word) == seen) return;
#endif
  // Take the word out, and put it back with ours. Whatever arrived meanwhile becomes ours. Rivals
  // merge this way, where compare-and-swap would let just one of them through in each round.
  while (word != NEUTRAL) {
    uint taken = atomicExchange(WORD_AT(offset), NEUTRAL);
    word = atomicExchange(WORD_AT(offset), combine_words(taken, word));
  }
#endif
}

void combine_atomically(int offset, T value) {
  combine_word(offset, ENCODE_T(value).x);
#if IS_COMPLEX
  combine_word(offset + 4, ENCODE_T(value).y);
#endif
}

#endif
