// One load or store of a generated kernel. Included once for each, with what lib/operand.glsl needs
// but for VALUES, ACCESS and MOVE, and with:
//   NAME       the array that holds the packet's values
//   Value      their type
//   ELEMENTS   how many they are
//   SHARING    how many of them one index serves. COUNT is as many, or 1 if they are all the same.
// The kernel defines NAME_index(x, r), which is negative for a store that must not happen. This
// file defines NAME_store(), or NAME_load() and, for one element anywhere, NAME_at(x, r).
Index PASTE(NAME, _index)(Index x, Index r);
Value NAME[ELEMENTS];
Value PASTE(NAME, _moving)[COUNT];
void PASTE(NAME, _move)(OFFSET offset);

#define INDEX_OF(place, i) PASTE(NAME, _index)(row_of(place, i), position_of(place, i))

#if IS_OUTPUT
void PASTE(NAME, _store)() {
  [[unroll]] for (int first = 0; first < ELEMENTS; first += SHARING) {
    [[unroll]] for (int i = 0; i < COUNT; ++i) PASTE(NAME, _moving)[i] = NAME[first + i];
    Index index = INDEX_OF(here, first);
    if (has_work && index >= 0) PASTE(NAME, _move)(OFFSET(index * SIZE));
  }
}
#else
Value PASTE(NAME, _at)(Index x, Index r) {
  return CODEC(LOAD_RAW(SIZE, SLOT, PASTE(NAME, _index)(x, r) * SIZE));
}

void PASTE(NAME, _load)() {
#if IN_LOCKSTEP
  [[unroll]] for (int m = 0; m < WORKGROUP; ++m) {
    member_offsets[m][SLOT] = INDEX_OF(members[m], 0) * SIZE;
  }
#endif
  [[unroll]] for (int first = 0; first < ELEMENTS; first += SHARING) {
    PASTE(NAME, _move)(OFFSET(INDEX_OF(here, first) * SIZE));
    [[unroll]] for (int i = 0; i < SHARING; ++i) NAME[first + i] = PASTE(NAME, _moving)[i % COUNT];
  }
}
#endif

#define VALUES PASTE(NAME, _moving)
#define ACCESS PACKED
#define MOVE PASTE(NAME, _move)
#include "lib/operand.glsl"

#undef INDEX_OF
#undef NAME
#undef Value
#undef ELEMENTS
#undef SHARING
