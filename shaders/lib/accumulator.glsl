// What reductions and scans share. Their state is an Accumulator, an array of PARTS values of type
// Part, and the function's file defines:
//   identity()                the state before any element
//   lift(data inputs...)      the state of one element
//   merge(a, b)               the state of a's elements followed by b's
//   finish(state, side inputs..., further outputs...)   the first output
// Between passes, each part of a state is an operand of its own.
#define Accumulator Part[PARTS]
#include "function.glsl"

#if READS_PARTS
#define TAKE(i) Accumulator(DATA_INPUTS(i))
#else
#define TAKE(i) lift(DATA_INPUTS(i))
#endif

#if WRITES_PARTS
#define GIVE(i, state) SPREAD_OUTPUTS(i, state)
#else
#define FINISH_INPUTS(i, state) state, SIDE_INPUTS(i)
#define GIVE(i, state) SET_OUTPUTS(i, finish, FINISH_INPUTS(i, state))
#endif
