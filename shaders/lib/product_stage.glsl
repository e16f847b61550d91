// Brings one operand's tiles into shared memory. Included once for each operand, with:
//   OPERAND, NAME        which one, and the prefix of what this file defines
//   EXTENT, SIDE_AXES    the rows or columns of a tile, and their axes
//   SIDE_COUNT           the rows or columns in all
//   ALONG_DEPTH, WORD    which way a run of elements lies, and the bytes of one load
// Runs wait in registers, so that the loads of the next tile overlap the arithmetic of this one.
// Nothing may touch them until then: AMD's compiler waits for a load at the end of its branch.

#define RUNS (EXTENT * TILE_DEPTH / RUN)
#define RUNS_IN_LINE ((ALONG_DEPTH != 0 ? TILE_DEPTH : EXTENT) / RUN)
#define TURNS ((RUNS + WORKGROUP - 1) / WORKGROUP)
#define HELD PASTE(NAME, _held)
#define INSIDE PASTE(NAME, _inside)
#define STAGED PASTE(NAME, _staged)

uvec4 HELD[TURNS];
uint INSIDE[TURNS];  // Bit i says whether the word at element i counts. The others stand for zeros.

#if !COOPERATIVE
// The padding puts neighbouring lines into different banks.
shared Quad STAGED[STAGES * TILE_DEPTH][EXTENT / 4 + 1];
#endif

void PASTE(NAME, _fetch)(Spot batch, uint first_side, uint first_k) {
  [[unroll]] for (int turn = 0; turn < TURNS; ++turn) {
    uint run = (turn * WORKGROUP + ID) % RUNS;
    INSIDE[turn] = 0;
    [[unroll]] for (int i = 0; i < RUN; i += WORD / ELEMENT_SIZE) {
      uint line = run / RUNS_IN_LINE;
      uint along = run % RUNS_IN_LINE * RUN + i;
      // Past the edge, the last word stands in. Its sums are never stored.
      uint side = ALONG_DEPTH != 0 ? min(first_side + line, SIDE_COUNT - 1)
                                   : min(first_side + along, SIDE_COUNT - WORD / ELEMENT_SIZE);
      uint k = first_k + (ALONG_DEPTH != 0 ? along : line);
      Spot spot = walk(walk(batch, SIDE_AXES, side), DEPTH_AXES, k);
      bool inside = all(bvec2(k < args.depth, is_inside(OPERAND, spot[PLACE])));
      uvec4 word = LOAD_RAW(WORD, OPERAND, inside ? spot[OPERAND] : 0);
      HELD[turn] = with_word(HELD[turn], i, WORD, word);
      INSIDE[turn] |= uint(inside) << i;
    }
  }
}

void PASTE(NAME, _share)(uint stage) {
  [[unroll]] for (int turn = 0; turn < TURNS; ++turn) {
    uint run = turn * WORKGROUP + ID;
    if (RUNS % WORKGROUP != 0 && run >= RUNS) return;
    uint line = run / RUNS_IN_LINE;
    uvec4 kept;
    [[unroll]] for (int i = 0; i < RUN; i += WORD / ELEMENT_SIZE) {
      uvec4 ones = uvec4(~0u >> max(32 - 8 * WORD, 0)) * uvec4(1, WORD > 4, bvec2(WORD > 8));
      kept = with_word(kept, i, WORD, (INSIDE[turn] >> i & 1) != 0 ? ones : uvec4(0));
    }
    kept &= HELD[turn];
#if COOPERATIVE
    staged[stage * STAGE_WORDS + PASTE(NAME, _start) + run + line] = kept;
#else
    [[unroll]] for (int i = 0; i < RUN; ++i) {
      uint along = run % RUNS_IN_LINE * RUN + i;
      uint side = ALONG_DEPTH != 0 ? line : along;
      uint k = ALONG_DEPTH != 0 ? along : line;
      uvec4 raw = RAW_ELEMENT(ELEMENT_SIZE, kept, i);
      STAGED[stage * TILE_DEPTH + k][side / 4][side % 4] = DECODE_T(raw);
    }
#endif
  }
}

#undef RUNS
#undef RUNS_IN_LINE
#undef TURNS
#undef HELD
#undef INSIDE
#undef STAGED
#undef OPERAND
#undef NAME
#undef EXTENT
#undef SIDE_AXES
#undef SIDE_COUNT
#undef ALONG_DEPTH
#undef WORD
