// The arguments and operands of a launch over a strided loop, as csrc/kernels/launch.cpp packs them.
//
// The host writes "operands.glsl". It gives operand k the type TYPE_k, the array value_k and the
// function move_k(offset). For each role in csrc/kernels/loop.h (DATA, SIDE, OWN) it defines:
//   LOAD_<role>(offsets)              fills the arrays of the inputs with that role
//   <role>_INPUTS(i)                  lists their elements i
// and for the outputs:
//   SET_OUTPUTS(i, function, inputs)  calls the function; outputs past the first are out parameters
//   SPREAD_OUTPUTS(i, array)          gives output k the array's element k
//   STORE_OUTPUTS(offsets)
#include "lib/prelude.glsl"

layout(local_size_x = WORKGROUP) in;

struct Dimension {
  uint size;
  uint reciprocal;  // For dividing by the size with a multiplication.
  int strides[WALKED];
};

struct Arguments {
  uint items;
#if LOCKSTEP
  uint turns;
#endif
#ifdef ENGINE_ARGUMENTS
  ENGINE_ARGUMENTS
#endif
#if PACKET > 1
  int packet_strides[WALKED];
#endif
  Dimension dimensions[INNER_RANK + RANK];  // Fastest first.
#if CONSTANT_WORDS > 0
  uint constants[CONSTANT_WORDS];
#endif
};

#include "lib/addressing.glsl"
#include "lib/dtypes.glsl"

// Lavapipe's gathers are four times as slow as its loads from an address that the whole workgroup
// shares. In lockstep, the workgroup is one subgroup and knows where each member's data lies. It
// loads all of it, and each member keeps its own. Such a load happens even for a member that is
// inactive, so every entry must be valid.
#if LOCKSTEP
int member_offsets[WORKGROUP][WALKED];
// So small a workgroup must take several turns to be worth starting.
#define FOR_EACH_TURN(first, invocations)                                \
  uint end = min((GROUP + 1) * WORKGROUP * args.turns, invocations);     \
  [[dont_unroll]] for (uint first = GROUP * WORKGROUP * args.turns; first < end; first += WORKGROUP)
#else
#define FOR_EACH_TURN(first, invocations) uint first = GROUP * WORKGROUP;
#endif

#include "operands.glsl"

// One element of operand k, at a byte offset from its origin, where packets are single elements.
#define LOAD_AT(k, offset) (PASTE(move_, k)(offset), PASTE(value_, k)[0])
#define STORE_AT(k, offset, x) (PASTE(value_, k)[0] = (x), PASTE(move_, k)(offset))

// Exact for a numerator below 2^31.
uint divide_by_size(uint numerator, uint size, uint reciprocal) {
  uint high, low;
  umulExtended(numerator, reciprocal, high, low);
  return (high + numerator) >> (findMSB(size - 1) + 1);
}

// Moves each operand's offset to element `index` of `rank` dimensions, starting at `first`.
#define WALK(first, rank, index, offsets)                                                      \
  {                                                                                            \
    uint rest = index;                                                                         \
    [[unroll]] for (int d = first; d < first + rank; ++d) {                                    \
      uint size = args.dimensions[d].size;                                                     \
      uint outer =                                                                             \
          d + 1 < first + rank ? divide_by_size(rest, size, args.dimensions[d].reciprocal) : 0; \
      int coordinate = int(rest - outer * size);                                               \
      [[unroll]] for (int k = 0; k < WALKED; ++k) {                                            \
        offsets[k] += coordinate * args.dimensions[d].strides[k];                              \
      }                                                                                        \
      rest = outer;                                                                            \
    }                                                                                          \
  }

void locate(uint item, out int offsets[WALKED]) {
  [[unroll]] for (int k = 0; k < WALKED; ++k) offsets[k] = 0;
  WALK(INNER_RANK, RANK, item, offsets)
}

// Where each invocation of the workgroup takes one item.
void locate_members(uint first_item) {
#if LOCKSTEP
  [[unroll]] for (int member = 0; member < WORKGROUP; ++member) {
    locate(min(first_item + member, args.items - 1), member_offsets[member]);
  }
#endif
}
