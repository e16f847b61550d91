// Connectionist temporal classification (Graves et al., 2006), in logarithms. A target of L labels
// has 2L + 1 states: the labels, with a blank before, between and after them.
#include "lib/math.glsl"

#ifdef OP_ctc_label_place
// Where a state's label is among the targets, or -1 for a blank.
T op(int state, T first, T states) { return state % 2 == 1 && state < states ? first + state / 2 : -1l; }
#else
T log_of_sum(T a, T b, T c) {
  T higher = a > b ? a : b, lower = a > b ? b : a;
  T largest = c > higher ? c : higher, second = c > higher ? higher : c;
  T base = is_finite(largest) ? largest : 0;
  return largest + log1p(exponential(lower - base) + exponential(second - base));
}
#endif

#ifdef OP_ctc_step
// One frame of the paths from the first frame, with a direction of 1, or from the last, with -1.
void op(T emission, int state, int64_t states, int64_t frames, int frame, int direction) {
  int last_state = int(states) - 1;
  int states_behind = direction > 0 ? state : last_state - state;
  int frames_behind = direction > 0 ? frame : int(frames) - 1 - frame;
  // Every load is of a valid state, so that no branch is needed.
  int near = state - clamp(states_behind, 0, 1) * direction;
  int far = state - clamp(states_behind, 0, 2) * direction;
  bool may_jump = both(states_behind > 1, int(AT(LABELS, far)) != int(AT(LABELS, state)));
  T stayed = AT(EARLIER, state), moved = AT(EARLIER, near), jumped = AT(EARLIER, far);
  T before = log_of_sum(stayed, states_behind > 0 ? moved : -INFINITY, may_jump ? jumped : -INFINITY);
  T reached = frames_behind > 0 ? emission + before : states_behind < 2 ? emission : -INFINITY;
  reached = both(state <= last_state, frame < int(frames)) ? reached : -INFINITY;
  PUT(PATHS, 0, reached);
}
#endif

#ifdef OP_ctc_loss
T op(T ending_in_label, T ending_in_blank, int64_t states, int64_t frames) {
  if (frames == 0) return states == 1 ? 0 : INFINITY;
  // Where Mesa sees that a term is infinite, it makes the sum NaN.
  T never = from_bits(bits_of(-INFINITY) | hidden_zero());
  return negate(log_of_sum(states > 1 ? ending_in_label : never, ending_in_blank, never));
}
#endif

#ifdef OP_ctc_occupancy
// The share of all paths that are in this state at this frame. Both halves hold its emission.
T op(T from_last, T from_first, T emission, T loss) {
  T joined = from_first + from_last;
  return joined == -INFINITY ? 0 : exponential(joined + loss - emission);
}
#endif

#ifdef OP_ctc_loss_backward
T op(T occupancy, T log_probability, T loss, T gradient, int frame, int64_t frames,
     int zeroes_infinity) {
  if (either(frame >= frames, both(zeroes_infinity != 0, loss == INFINITY))) return 0;
  return is_finite(loss - log_probability) ? (exponential(log_probability) - occupancy) * gradient : NAN;
}
#endif
