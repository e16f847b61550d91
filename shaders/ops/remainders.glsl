#include "lib/math.glsl"

#ifdef OP_fmod
T op(T a, T b) { return truncated_remainder(a, b); }
#endif

#ifdef OP_remainder
T op(T a, T b) {
  T rest = truncated_remainder(a, b);
  return !is_zero(rest) && sign_bit(rest) != sign_bit(b) ? rest + b : rest;
}
#endif

#if defined(OP_gcd) || defined(OP_lcm)
T op(T a, T b) {
  UNSIGNED_T divisor = UNSIGNED_T(absolute(a)), next = UNSIGNED_T(absolute(b));
  while (next != 0) {
    UNSIGNED_T rest = divisor % next;
    divisor = next;
    next = rest;
  }
#ifdef OP_gcd
  return T(divisor);
#else
  return absolute(T(UNSIGNED_T(absolute(a)) / max(divisor, UNSIGNED_T(1))) * b);
#endif
}
#endif
