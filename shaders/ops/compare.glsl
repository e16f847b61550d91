#include "lib/math.glsl"

#ifdef OP_eq
bool op(T a, T b) { return is_equal(a, b); }
#endif

#ifdef OP_ne
bool op(T a, T b) { return !is_equal(a, b); }
#endif

#ifdef OP_lt
bool op(T a, T b) { return is_less(a, b); }
#endif

#ifdef OP_le
bool op(T a, T b) { return is_less_equal(a, b); }
#endif

#ifdef OP_gt
bool op(T a, T b) { return is_less(b, a); }
#endif

#ifdef OP_ge
bool op(T a, T b) { return is_less_equal(b, a); }
#endif
