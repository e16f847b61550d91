// How a scatter joins two values. COMBINE is a value of `Combine` in csrc/kernels/lookup.h.
#define ASSIGN 0
#define SUM 1
#define PRODUCT 2
#define MAXIMUM 3
#define MINIMUM 4

#if COMBINE != ASSIGN
#include "lib/math.glsl"

T combine(T a, T b) {
#if COMBINE == SUM
  return a + b;
#elif COMBINE == PRODUCT
  return multiply(a, b);
#elif COMBINE == MAXIMUM
  return is_nan(b) || is_less(a, b) ? b : a;
#else
  return is_nan(b) || is_less(b, a) ? b : a;
#endif
}
#endif
