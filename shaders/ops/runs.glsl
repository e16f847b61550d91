// Scans that start again whenever an ascending key changes. The state is a key and a value's bytes.
#if defined(OP_run_sum)
#define COMBINE SUM
#elif defined(OP_run_product)
#define COMBINE PRODUCT
#elif defined(OP_run_maximum)
#define COMBINE MAXIMUM
#else
#define COMBINE MINIMUM
#endif
#include "lib/combine.glsl"

Accumulator lift(T x, int64_t key) {
  Accumulator state;
  state[0] = key;
  state[PARTS - 1] = int64_t(packUint2x32(ENCODE_T(x).zw));
  state[1] = int64_t(packUint2x32(ENCODE_T(x).xy));
  return state;
}

T finish(Accumulator state, int unused) {
  return DECODE_T(uvec4(unpackUint2x32(state[1]), unpackUint2x32(state[PARTS - 1])));
}

Accumulator identity() { return lift(T(0), INT64_MIN); }

Accumulator merge(Accumulator a, Accumulator b) {
  if (a[0] > b[0]) return a;
  if (a[0] < b[0]) return b;
  return lift(combine(finish(a, 0), finish(b, 0)), a[0]);
}
