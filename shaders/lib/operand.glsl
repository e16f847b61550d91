// Moves one operand's packets between memory and its array. Included once for each operand, with:
//   SLOT, IS_OUTPUT   which operand
//   IN_LOCKSTEP       whether to load from member_offsets instead
//   VALUES, COUNT     its array, and the elements in one packet
//   SIZE, WORD        the bytes of an element, and of one memory access
//   ACCESS            how the elements of a packet lie in memory
//   CODEC(x)          raw bytes to a value for an input, and back for an output
//   MOVE              the name of the function to define

// The values of `Access` in csrc/kernels/variant.h that name a way to reach memory.
#define PACKED 0
#define REVERSED 1
#define STRIDED 2
#define BROADCAST 3
#define UNALIGNED 4  // Side by side, but not in words wider than an element.

#define PER_WORD (WORD / SIZE)
#if ACCESS == REVERSED
#define ELEMENT(i) VALUES[COUNT - 1 - (i)]
#define WORD_OFFSET(w) (w * WORD - (COUNT - 1) * SIZE)
#elif (ACCESS == STRIDED || ACCESS == BROADCAST) && COUNT > 1
#define ELEMENT(i) VALUES[i]
#define WORD_OFFSET(w) (w * args.packet_strides[SLOT])
#else
#define ELEMENT(i) VALUES[i]
#define WORD_OFFSET(w) (w * WORD)
#endif

#if !IS_OUTPUT
#define READ PASTE(MOVE, _word)
uvec4 READ(OFFSET offset, int w) {
  int further = ACCESS == BROADCAST ? 0 : WORD_OFFSET(w);
#if IN_LOCKSTEP
#if WORD <= 4
#define Held uint
#else
#define Held PASTE(WORD_, WORD)
#endif
  Held own = Held(0);
  [[unroll]] for (int turn = 0; turn < WORKGROUP; ++turn) {
    // Only the first load is unmasked, and only such loads train the processor's prefetcher.
    int member = (turn + w * WORKGROUP / min(COUNT / PER_WORD, WORKGROUP)) % WORKGROUP;
    Held word = Held(INPUT_WORD(WORD, SLOT, OFFSET(member_offsets[member][SLOT]) + further));
    own = turn == 0 || member == gl_LocalInvocationID.x ? word : own;
  }
#undef Held
  return PASTE(RAW_, WORD)(own);
#else
  return LOAD_RAW(WORD, SLOT, offset + further);
#endif
}
#endif

void MOVE(OFFSET offset) {
#if ACCESS == BROADCAST && !IS_OUTPUT
  VALUES[0] = CODEC(READ(offset, 0));
  [[unroll]] for (int i = 1; i < COUNT; ++i) VALUES[i] = VALUES[0];
#elif ACCESS == BROADCAST
  uvec4 raw = CODEC(VALUES[0]);
  STORE_RAW(SIZE, SLOT, offset, raw);
#else
#if IS_OUTPUT && SOFTWARE_DEVICE && COUNT * SIZE >= 32
  // A processor waits for a scatter's cache lines one by one, but fetches a gather's together. The
  // test never holds, and only keeps these loads from being dropped.
  uint seen = gl_NumWorkGroups.x;
  [[unroll]] for (int w = 0; w < (ACCESS == STRIDED ? COUNT : 1); ++w) {
    seen += uint(OUTPUT_WORD(1, SLOT, offset + WORD_OFFSET(w)));
  }
  if (seen == 0) return;
#endif
  [[unroll]] for (int w = 0; w < COUNT / PER_WORD; ++w) {
#if IS_OUTPUT
    uvec4 word = uvec4(0);
#else
    uvec4 word = READ(offset, w);
#endif
    [[unroll]] for (int j = 0; j < PER_WORD; ++j) {
#if IS_OUTPUT
      uvec4 raw = CODEC(ELEMENT(w * PER_WORD + j));
#if PER_WORD == 1
      word = raw;
#elif SIZE == 8
      word = j == 0 ? raw : uvec4(word.xy, raw.xy);
#else
      word[j * SIZE / 4] |= raw.x << (j * SIZE % 4 * 8);
#endif
#else
#if PER_WORD == 1
      uvec4 raw = word;
#else
      uvec4 raw = RAW_ELEMENT(SIZE, word, j);
#endif
      ELEMENT(w * PER_WORD + j) = CODEC(raw);
#endif
    }
#if IS_OUTPUT
    STORE_RAW(WORD, SLOT, offset + WORD_OFFSET(w), word);
#endif
  }
#endif
}

#undef PER_WORD
#undef ELEMENT
#undef WORD_OFFSET
#undef READ
#undef SLOT
#undef IN_LOCKSTEP
#undef IS_OUTPUT
#undef VALUES
#undef COUNT
#undef SIZE
#undef WORD
#undef ACCESS
#undef CODEC
#undef MOVE
