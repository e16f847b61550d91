#ifdef OP_bitwise_and
T op(T a, T b) { return a & b; }
#endif

#ifdef OP_bitwise_or
T op(T a, T b) { return a | b; }
#endif

#ifdef OP_bitwise_xor
T op(T a, T b) { return a ^ b; }
#endif

#ifdef OP_bitwise_not
T op(T x) { return ~x; }
#endif

#ifdef OP_logical_not
bool op(T x) { return x == 0; }
#endif

#ifdef OP_shift_left
// A negative count acts as one that shifts all bits out.
T op(T x, T count) { return UNSIGNED_T(count) < REAL_BITS ? x << count : T(0); }
#endif

#ifdef OP_shift_right
T op(T x, T count) { return x >> min(UNSIGNED_T(count), UNSIGNED_T(REAL_BITS - 1)); }
#endif
