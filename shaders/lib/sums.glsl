// A fold whose parts are plain sums.
Accumulator identity() {
  Accumulator none;
  [[unroll]] for (int p = 0; p < PARTS; ++p) none[p] = Part(0);
  return none;
}

Accumulator merge(Accumulator a, Accumulator b) {
  [[unroll]] for (int p = 0; p < PARTS; ++p) a[p] += b[p];
  return a;
}
