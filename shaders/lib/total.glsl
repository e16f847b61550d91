// A reduction that adds up what the function's lift() gives, and divides the sum by a side input.
#include "lib/sums.glsl"

T finish(Accumulator total, T divisor) { return divide(total[0], divisor); }
