// A reduction that adds up what the function's lift() gives, and divides the sum by a side input.
Accumulator identity() { return Accumulator(0); }
Accumulator merge(Accumulator a, Accumulator b) { return Accumulator(a[0] + b[0]); }
T finish(Accumulator total, T divisor) { return divide(total[0], divisor); }
