// A team of invocations folds a row, and then maps each of its elements. An item is one row.
//
// Beside the fold of lib/accumulator.glsl, the function's file defines:
//   finish(state, side inputs..., the rest of the summary..., the rows' outputs...)
//                                     the first of the SUMMARY numbers that op() needs of a row
//   op(summary..., data inputs...)    an element of the first output
// The reduction and elementwise engines call the same functions, and only the first defines PARTS.
#define ENGINE_ARGUMENTS           \
  uint packets; /* In one row. */ \
  uint team_shift;
#include "lib/loop.glsl"
#include "lib/accumulator.glsl"
#include "lib/team.glsl"

// Lists an array's elements after the first.
#define REST_1(a)
#define REST_2(a) , a[1]
#define REST_3(a) , a[1], a[2]
#define REST_4(a) , a[1], a[2], a[3]
#define REST_5(a) , a[1], a[2], a[3], a[4]
#define REST(count, a) PASTE(REST_, count)(a)

// A member takes a stretch of HELD packets at once, and starts all their loads before it needs any.
// A RESIDENT row is one stretch for each member, and is read only once.
T held[HELD][PACKET][DATA];
int held_offsets[HELD];  // In the first output.
#define POSITION(first, h) (first + (uint(h) << args.team_shift))
#if RESIDENT
#define FOR_EACH_STRETCH
#else
#define FOR_EACH_STRETCH for (uint first = member; first < end; first = POSITION(first, HELD))
#endif

void load_stretch(int row[WALKED], uint first) {
  [[unroll]] for (int h = 0; h < HELD; ++h) {
    int offsets[WALKED] = row;
    WALK(0, INNER_RANK, min(POSITION(first, h), args.packets - 1), offsets)
    LOAD_DATA(offsets);
    [[unroll]] for (int i = 0; i < PACKET; ++i) held[h][i] = T[](DATA_INPUTS(i));
    held_offsets[h] = offsets[0];
  }
}

#define ELEMENT(h, i) held[h][i][0] REST(DATA, held[h][i])

Accumulator fold_stretch(uint first) {
  Accumulator total;
  [[unroll]] for (int h = 0; h < HELD; ++h) {
    Accumulator states[PACKET];
    [[unroll]] for (int i = 0; i < PACKET; ++i) states[i] = lift(ELEMENT(h, i));
    Accumulator state = merge_packet(states);
    state = choose(POSITION(first, h) < args.packets, state, identity());
    total = h == 0 ? state : merge(total, state);
  }
  return total;
}

#define FINISH_ARGUMENTS total, SIDE_INPUTS(0) REST(SUMMARY, summary)
#define STORE_FOR_ROW(offsets, k) if (k > 0) PASTE(move_, k)(offsets[k]);

void main() {
  uint item = (GROUP * WORKGROUP + SELF) >> args.team_shift;
  uint member = SELF & ((1u << args.team_shift) - 1), first = member;
  uint end = item < args.items ? args.packets : 0;
  int row[WALKED];
  locate(min(item, args.items - 1), row);

  Accumulator total = identity();
  FOR_EACH_STRETCH {
    load_stretch(row, first);
    total = RESIDENT != 0 ? fold_stretch(first) : merge(total, fold_stretch(first));
  }
  total = merge_team(total);

  T summary[SUMMARY];
  LOAD_SIDE(row);
  SET_OUTPUTS(0, finish, FINISH_ARGUMENTS);
  summary[0] = value_0[0];
  if (member == 0 && end > 0) { EACH_OUTPUT(STORE_FOR_ROW, row) }

  FOR_EACH_STRETCH {
    if (RESIDENT == 0) load_stretch(row, first);
    [[unroll]] for (int h = 0; h < HELD; ++h) {
      [[unroll]] for (int i = 0; i < PACKET; ++i) {
        value_0[i] = op(summary[0] REST(SUMMARY, summary), ELEMENT(h, i));
      }
      if (POSITION(first, h) < end) move_0(held_offsets[h]);
    }
  }
}
