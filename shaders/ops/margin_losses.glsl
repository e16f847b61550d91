// Hinge losses between the scores of a sample's labels and those of its other classes.
#include "lib/math.glsl"

#if !IS_INTEGER
T hinge(T of_label, T of_other, T margin) {
  precise T excess = margin - of_label + of_other;
  return excess > 0 ? excess : 0;
}
#endif

#ifdef OP_multi_margin_loss
#include "lib/total.glsl"
Accumulator lift(T x, int place, int64_t label, T of_label, T weight, T margin, int squares) {
  T excess = place == label ? 0 : hinge(of_label, x, margin);
  return Accumulator((squares != 0 ? excess * excess : excess) * weight);
}
#endif

#ifdef OP_multi_margin_loss_backward
// The gradient of every class but the label.
T op(T x, int place, int64_t label, T of_label, T weight, T margin, int squares, T gradient,
     T divisor) {
  T excess = place == label ? 0 : hinge(of_label, x, margin);
  return divide(squares != 0 ? 2 * excess : T(excess > 0), divisor) * weight * gradient;
}
#endif

// In lines.comp, a position is one class of one sample. LABELS is a stretch of the sample's labels,
// which end at the first negative one. `repeats` says how often the class is among all of them.
#ifdef LABELS
#define FOR_EACH_LABEL(label) \
  for (int slot = 0, label; slot < LENGTH(LABELS) && (label = AT(LABELS, slot)) >= 0; ++slot)
#endif

#ifdef OP_multilabel_margin_loss
// Checks a target. Those after the first negative one do not count.
T op(T target, T negatives_so_far, T classes) {
  bool valid = target >= -1 && target < classes;
  if (!valid) report_fault(INDEX_OUT_OF_RANGE);
  return valid && negatives_so_far == 0 ? target : -1l;
}
#endif

#ifdef OP_multilabel_hinges
void op(T so_far, T x, int repeats) {
  FOR_EACH_LABEL(label) so_far += repeats == 0 ? hinge(AT(SCORES, label), x, T(1)) : 0;
  PUT(RESULT, 0, so_far);
}
#endif

#ifdef OP_multilabel_slopes
// The stretch of classes that starts at `first` is as long as that of the labels.
void op(T so_far, T x, int repeats, int first) {
  if (repeats == 0) {
    FOR_EACH_LABEL(label) so_far += T(hinge(AT(SCORES, label), x, T(1)) > 0);
  } else {
    for (int other = first; other < first + LENGTH(LABELS); ++other) {
      bool counts = both(AT(REPEATS, other) == 0, hinge(x, AT(SCORES, other), T(1)) > 0);
      so_far -= counts ? repeats : 0;
    }
  }
  PUT(RESULT, 0, so_far);
}
#endif
