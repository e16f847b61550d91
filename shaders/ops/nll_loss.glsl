// The negative log-likelihood. A position is one sample, and its line is a stretch of the classes.
#include "lib/math.glsl"

#if defined(OP_nll_loss) || defined(OP_nll_loss_backward)
bool counts(int64_t target, int64_t ignored, int64_t classes) {
  if (target == ignored) return false;
  bool valid = uint64_t(target) < uint64_t(classes);
  if (!valid) report_fault(INDEX_ERROR);
  return valid;
}

#ifdef WEIGHTS
#define WEIGHT_AT(place) AT(WEIGHTS, place)
#else
#define WEIGHT_AT(place) T(1)
#endif
#endif

#ifdef OP_nll_loss
void op(int64_t target, int64_t ignored, int64_t classes, int64_t first) {
  T loss = 0, weight = 0;
  if (counts(target, ignored, classes)) {
    if (uint64_t(target - first) >= uint64_t(LENGTH(SCORES))) return;
    weight = WEIGHT_AT(target - first);
    loss = negate(AT(SCORES, target - first)) * weight;
  }
  PUT(LOSSES, 0, loss);
#ifdef SHARES
  PUT(SHARES, 0, weight);
#endif
}
#endif

#ifdef OP_nll_loss_backward
void op(int64_t target, int64_t ignored, int64_t classes, int64_t first, T gradient, T divisor) {
  if (!counts(target, ignored, classes)) return;
  if (uint64_t(target - first) >= uint64_t(LENGTH(OF_SCORES))) return;
  PUT(OF_SCORES, target - first, WEIGHT_AT(target - first) * negate(divide(gradient, divisor)));
}
#endif

#ifdef OP_nll_loss_total
#include "lib/sums.glsl"
Accumulator lift(T loss, T weight) { return Accumulator(loss, weight); }
T finish(Accumulator total, int averages, out T weight) {
  weight = total[1];
  return averages != 0 ? divide(total[0], weight) : total[0];
}
#endif
