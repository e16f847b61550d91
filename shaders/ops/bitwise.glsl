#ifdef OP_bitwise_and
T op(T a, T b) { return a & b; }
#endif

#ifdef OP_bitwise_or
T op(T a, T b) { return a | b; }
#endif

#ifdef OP_bitwise_xor
T op(T a, T b) { return a ^ b; }
#endif
