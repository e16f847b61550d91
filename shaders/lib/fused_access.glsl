// One load or store of a generated kernel. Included once for each, with what lib/operand.glsl needs
// but for VALUES, ACCESS and MOVE, and with:
//   NAME       the array that holds the packet's values
//   Value      their type
//   ELEMENTS   how many they are
//   SHARING    how many of them one index serves,
//   STEP       and how far apart those lie
// The kernel defines NAME_index(x, r), which is negative for a store that must not happen. This
// file defines NAME_store(), or NAME_load() and, for one element anywhere, NAME_at(x, r).
Index PASTE(NAME, _index)(Index x, Index r);
Value NAME[ELEMENTS];
Value PASTE(NAME, _moving)[COUNT];
void PASTE(NAME, _move)(OFFSET offset);

#define INDEX_OF(place, i) \
  PASTE(NAME, _index)(row_of(place, i - i % SHARING), position_of(place, i - i % SHARING))
#define OFFSET_OF(place, i) (OFFSET(INDEX_OF(place, i) * SIZE) + i % SHARING * OFFSET(STEP) * SIZE)

#if IS_OUTPUT
void PASTE(NAME, _store)() {
  [[unroll]] for (int first = 0; first < ELEMENTS; first += COUNT) {
    [[unroll]] for (int i = 0; i < COUNT; ++i) PASTE(NAME, _moving)[i] = NAME[first + i];
    bool is_new = ELEMENTS == 1 || first >= here.repeated;
    if (all(bvec3(has_work, is_new, INDEX_OF(here, first) >= 0))) {
      PASTE(NAME, _move)(OFFSET_OF(here, first));
    }
  }
}
#else
Value PASTE(NAME, _at)(Index x, Index r) {
  return CODEC(LOAD_RAW(SIZE, SLOT, PASTE(NAME, _index)(x, r) * SIZE));
}

void PASTE(NAME, _load)() {
  const int FILLED = STEP == 0 ? SHARING : COUNT;
  [[unroll]] for (int first = 0; first < ELEMENTS; first += FILLED) {
#if IN_LOCKSTEP
    [[unroll]] for (int m = 0; m < WORKGROUP; ++m) {
      member_offsets[m][SLOT] = OFFSET_OF(members[m], first);
    }
#endif
    PASTE(NAME, _move)(OFFSET_OF(here, first));
    [[unroll]] for (int i = 0; i < FILLED; ++i) NAME[first + i] = PASTE(NAME, _moving)[i % COUNT];
  }
}
#endif

#define VALUES PASTE(NAME, _moving)
#define ACCESS PACKED
#define MOVE PASTE(NAME, _move)
#include "lib/operand.glsl"

#undef INDEX_OF
#undef OFFSET_OF
#undef NAME
#undef Value
#undef ELEMENTS
#undef SHARING
#undef STEP
