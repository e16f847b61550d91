#include "lib/math.glsl"

#ifdef OP_floor
T op(T x) { return round_down(x); }
#endif

#ifdef OP_ceil
T op(T x) { return round_up(x); }
#endif

#ifdef OP_trunc
T op(T x) { return round_inward(x); }
#endif

#ifdef OP_round
T op(T x) { return round_even(x); }
#endif

#ifdef OP_round_decimals
T op(T x, T power_of_ten) { return divide(round_even(x * power_of_ten), power_of_ten); }
#endif

#ifdef OP_round_tens
T op(T x, T power_of_ten) { return round_even(divide(x, power_of_ten)) * power_of_ten; }
#endif

#ifdef OP_frac
T op(T x) { return both(is_tiny(x), !is_zero(x)) ? x : x - round_inward(x); }
#endif
