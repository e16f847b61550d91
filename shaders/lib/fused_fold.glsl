// One reduction of a generated kernel. Included once for each, with:
//   NAME                  the array of the rows' states
//   FOLD_PASS             the pass that folds them
//   FIRST_PART            how many parts of other states come before them in the workspace
//   Part, PARTS, IDENTITY, MERGE    as lib/accumulator.glsl describes
//   ENCODE(x), DECODE(raw)          a part to raw bytes and back
// The kernel calls NAME_begin(), then NAME_absorb() whenever it has filled NAME_terms, and at last
// NAME_complete(), which leaves each whole row's state with all members of the team.
#define Accumulator Part[PARTS]
#define TERMS PASTE(NAME, _terms)
#define WORKSPACE_OFFSET(p, part, i) \
  ((((FIRST_PART + p) * Index(args.parts) + part) * Index(args.row_packets) * ROW_PACKET + here.x + i) * 8)

Accumulator NAME[ROW_PACKET];
Accumulator TERMS[PACKET];

void PASTE(NAME, _begin)() { EACH_ROW NAME[i] = IDENTITY(); }

void PASTE(NAME, _absorb)() {
#if RAGGED
  EACH_ELEMENT if (i < here.repeated) TERMS[i] = IDENTITY();
#endif
  // A tree keeps both the chain of dependent steps and the rounding error short.
  [[unroll]] for (int i = PACKET - 1; i >= ROW_PACKET; --i) {
    TERMS[i - (1 << findMSB(i))] = MERGE(TERMS[i - (1 << findMSB(i))], TERMS[i]);
  }
  EACH_ROW NAME[i] = MERGE(NAME[i], TERMS[i]);
}

void PASTE(NAME, _complete)() {
  Accumulator other;
#if STAGE > FOLD_PASS
  for (Index part = member; part < Index(args.parts); part += TEAM) {
    EACH_ROW {
      [[unroll]] for (int p = 0; p < PARTS; ++p) {
        other[p] = DECODE(LOAD_RAW(8, 0, WORKSPACE_OFFSET(p, min(part, Index(args.parts) - 1), i)));
      }
      NAME[i] = MERGE(NAME[i], other);
    }
  }
#endif
#if TEAM > 1
  [[unroll]] for (int distance = 1; distance < TEAM; distance *= 2) {
    EACH_ROW {
      // Both partners merge in one order, and so agree on the bits.
      Accumulator own;
      [[unroll]] for (int p = 0; p < PARTS; ++p) {
        Part theirs = DECODE(uvec4(exchange(ENCODE(NAME[i][p]).xy, distance), 0, 0));
        own[p] = (member & distance) == 0 ? NAME[i][p] : theirs;
        other[p] = (member & distance) == 0 ? theirs : NAME[i][p];
      }
      NAME[i] = MERGE(own, other);
    }
  }
#endif
#if STAGE == FOLD_PASS
  if (!has_work || member != 0) return;
  EACH_ROW {
    [[unroll]] for (int p = 0; p < PARTS; ++p) {
      STORE_RAW(8, 0, WORKSPACE_OFFSET(p, here.part, i), ENCODE(NAME[i][p]));
    }
  }
#endif
}

#undef Accumulator
#undef TERMS
#undef WORKSPACE_OFFSET
#undef NAME
#undef FOLD_PASS
#undef FIRST_PART
#undef Part
#undef PARTS
#undef IDENTITY
#undef MERGE
#undef ENCODE
#undef DECODE
