// One step of an LSTM or a GRU, for lines.comp. A position is one unit, and its line is its gates.
#include "lib/math.glsl"

#ifdef INPUT_BIAS
#define FROM_INPUT(gate) (AT(INPUT_GATES, gate) + AT(INPUT_BIAS, gate))
#else
#define FROM_INPUT(gate) AT(INPUT_GATES, gate)
#endif
#ifdef HIDDEN_BIAS
#define FROM_HIDDEN(gate) (AT(HIDDEN_GATES, gate) + AT(HIDDEN_BIAS, gate))
#else
#define FROM_HIDDEN(gate) AT(HIDDEN_GATES, gate)
#endif
#define FROM_BOTH(gate) (FROM_INPUT(gate) + FROM_HIDDEN(gate))

// The derivatives, from the functions' values.
T logistic_slope(T y) { return y * (1 - y); }
T tangent_slope(T y) { return 1 - y * y; }

#ifdef OP_lstm_cell
void op(T cell) {
  T admit = logistic(FROM_BOTH(0)), keep = logistic(FROM_BOTH(1));
  T candidate = hyperbolic_tangent(FROM_BOTH(2)), emit = logistic(FROM_BOTH(3));
  T next = keep * cell + admit * candidate;
  PUT(NEXT_HIDDEN, 0, emit * hyperbolic_tangent(next));
  PUT(NEXT_CELL, 0, next);
  PUT(WORKSPACE, 0, admit);
  PUT(WORKSPACE, 1, keep);
  PUT(WORKSPACE, 2, candidate);
  PUT(WORKSPACE, 3, emit);
}
#endif

#ifdef OP_lstm_cell_backward
void op(T of_hidden, T of_cell, T cell, T next) {
  T admit = AT(WORKSPACE, 0), keep = AT(WORKSPACE, 1);
  T candidate = AT(WORKSPACE, 2), emit = AT(WORKSPACE, 3);
  T squashed = hyperbolic_tangent(next);
  T of_next = of_hidden * emit * tangent_slope(squashed) + of_cell;
  PUT(OF_CELL, 0, of_next * keep);
  PUT(OF_GATES, 0, of_next * candidate * logistic_slope(admit));
  PUT(OF_GATES, 1, of_next * cell * logistic_slope(keep));
  PUT(OF_GATES, 2, of_next * admit * tangent_slope(candidate));
  PUT(OF_GATES, 3, of_hidden * squashed * logistic_slope(emit));
}
#endif

#ifdef OP_gru_cell
void op(T hidden) {
  T reset = logistic(FROM_BOTH(0)), keep = logistic(FROM_BOTH(1)), recalled = FROM_HIDDEN(2);
  T candidate = hyperbolic_tangent(FROM_INPUT(2) + reset * recalled);
  PUT(NEXT_HIDDEN, 0, candidate + keep * (hidden - candidate));
  PUT(WORKSPACE, 0, reset);
  PUT(WORKSPACE, 1, keep);
  PUT(WORKSPACE, 2, candidate);
  PUT(WORKSPACE, 3, hidden);
  PUT(WORKSPACE, 4, recalled);
}
#endif

#ifdef OP_gru_cell_backward
void op(T gradient) {
  T reset = AT(WORKSPACE, 0), keep = AT(WORKSPACE, 1), candidate = AT(WORKSPACE, 2);
  T hidden = AT(WORKSPACE, 3), recalled = AT(WORKSPACE, 4);
  T of_candidate = gradient * (1 - keep) * tangent_slope(candidate);
  T of_reset = of_candidate * recalled * logistic_slope(reset);
  T of_keep = gradient * (hidden - candidate) * logistic_slope(keep);
  PUT(OF_HIDDEN, 0, gradient * keep);
  PUT(OF_INPUT_GATES, 0, of_reset);
  PUT(OF_INPUT_GATES, 1, of_keep);
  PUT(OF_INPUT_GATES, 2, of_candidate);
  PUT(OF_HIDDEN_GATES, 0, of_reset);
  PUT(OF_HIDDEN_GATES, 1, of_keep);
  PUT(OF_HIDDEN_GATES, 2, of_candidate * reset);
}
#endif
