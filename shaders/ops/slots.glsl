// A scan that gives each true element the number of true ones before it. A false one gets the
// complement of that number, which is negative. The state is twice the count, plus the last element.
Accumulator identity() { return Accumulator(0); }
Accumulator lift(int selected) { return Accumulator(3 * selected); }
Accumulator merge(Accumulator a, Accumulator b) { return Accumulator((a[0] & ~Part(1)) + b[0]); }

T finish(Accumulator state, int unused) {
  T count = state[0] >> 1;
  return (state[0] & 1) != 0 ? count - 1 : ~count;
}
