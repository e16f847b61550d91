// See lib/accumulator.glsl for what a reduction defines.
#include "lib/math.glsl"

#ifdef OP_mean
#define Count real
#else
#define Count int
#endif

// A reduction whose state is one value.
#define FOLD(Type, start, lifted, merged, finished)                               \
  Type[1] identity() { return Type[1](start); }                                   \
  Type[1] lift(T x) { return Type[1](lifted); }                     \
  Type[1] merge(Type[1] left, Type[1] right) {                                    \
    Type a = left[0], b = right[0];                                               \
    return Type[1](merged);                                                       \
  }                                                                               \
  T finish(Type[1] total, Count count) {                               \
    Type a = total[0];                                                            \
    return finished;                                                              \
  }

#ifdef OP_sum
FOLD(T, T(0), x, a + b, a)
#endif

#ifdef OP_mean
#if IS_COMPLEX
FOLD(T, T(0), x, a + b, T(divide(a.x, count), divide(a.y, count)))
#else
FOLD(T, T(0), x, a + b, divide(a, count))
#endif
#endif

#ifdef OP_prod
FOLD(T, ONE, x, multiply(a, b), a)
#endif

#ifdef OP_all
FOLD(T, 1, x, a & b, a)
#endif

#ifdef OP_any
FOLD(T, 0, x, a | b, a)
#endif

#ifdef OP_nansum
FOLD(T, T(0), is_nan(x) ? 0 : x, a + b, a)
#endif

#ifdef OP_hash_tensor
FOLD(T, T(0), x, a ^ b, a)
T[1] lift(Float64 x) { return lift(bits_of(x)); }
#endif
