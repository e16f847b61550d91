// What lib/real.glsl and its neighbours offer, for the integer type T.

bool is_nan(T x) { return false; }
bool is_infinite(T x) { return false; }
bool is_zero(T x) { return x == 0; }
bool sign_bit(T x) { return x < 0; }
bool is_equal(T a, T b) { return a == b; }
bool is_less(T a, T b) { return a < b; }
bool is_less_equal(T a, T b) { return a <= b; }
T negate(T x) { return -x; }
T absolute(T x) { return x < 0 ? -x : x; }

#if REPORTS_FAULTS
// Rounds toward zero. Works on magnitudes, since GLSL leaves negative operands undefined.
T divide(T a, T b) {
  if (b == 0) {
    report_fault(ZERO_DIVISION);
    return T(0);
  }
  T quotient = T(UNSIGNED_T(absolute(a)) / UNSIGNED_T(absolute(b)));
  return (a < 0) != (b < 0) ? -quotient : quotient;
}

T truncated_remainder(T a, T b) { return a - divide(a, b) * b; }
#endif

T power(T base, T exponent) {
  if (exponent < 0) return absolute(base) != 1 ? T(0) : (exponent & 1) != 0 ? base : T(1);
  T result = T(1);
  // Two bits a trip keep a run of packets below old Mesa's limit on loops.
  for (; exponent != 0; exponent >>= 2) {
    T square = base * base;
    result *= ((exponent & 1) != 0 ? base : T(1)) * ((exponent & 2) != 0 ? square : T(1));
    base = square * square;
  }
  return result;
}
