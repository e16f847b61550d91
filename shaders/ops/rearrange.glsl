// Displacements for indirect.comp that pad, join or repeat.

// Each padded dimension gives the position relative to the input, the last valid one and a stride.
#if defined(OP_reflection_pad) || defined(OP_replication_pad)
#define Position TYPE_2
#define AXIS(n) Position position##n, Position last##n, Position stride##n

Position along(Position position, Position last, Position stride) {
#ifdef OP_reflection_pad
  return (last - abs(last - abs(position))) * stride;
#else
  return clamp(position, Position(0), last) * stride;
#endif
}

#define ALONG(n) along(position##n, last##n, stride##n)
int64_t op(AXIS(0)) { return ALONG(0); }
int64_t op(AXIS(0), AXIS(1)) { return ALONG(0) + ALONG(1); }
int64_t op(AXIS(0), AXIS(1), AXIS(2)) { return ALONG(0) + ALONG(1) + ALONG(2); }
#endif

#ifdef OP_cat
int64_t op(int start, int pitch, int row) { return start + pitch * row; }
#endif

// Where an element's repeats start. `remaining` counts the elements after it.
#ifdef OP_repeat_interleave
int64_t op(T count, int64_t end, int64_t remaining, int64_t total) {
  if (count < 0 || (remaining == 0 && end != total)) report_fault(BAD_VALUE);
  return count > 0 ? (end - count) * (REAL_BITS / 8) : -1l;
}
#endif
