// Functions that do no arithmetic, and so serve float64 on every device.

#ifdef OP_copy
T op(T x) { return x; }
#endif

// Flips sign bits, to resolve the lazy conjugation or negation of a view.
#ifdef OP_flip_signs
T op(T x, T signs) { return DECODE_T(ENCODE_T(x) ^ ENCODE_T(signs)); }
#endif

#ifdef OP_complex
TYPE_0 op(T real_part, T imaginary_part) { return TYPE_0(real_part, imaginary_part); }
#endif

#ifdef OP_where
T op(int condition, T a, T b) {
  if (condition != 0) return a;
  return b;
}
#endif
