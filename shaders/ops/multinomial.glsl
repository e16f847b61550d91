// The elementwise steps of csrc/ops/multinomial.cpp.
#include "lib/random.glsl"

#if REPORTS_FAULTS && !IS_INTEGER
bool check_weight(T weight) {
  bool valid = both(is_finite(weight), is_less_equal(T(0), weight));
  if (!valid) report_fault(BAD_VALUE);
  return valid;
}
#endif

// Each category waits an exponential time with its weight as the rate. The earliest scores highest.
#ifdef OP_multinomial_race
T op(Draw, T weight) {
  check_weight(weight);
  return logarithm(weight) - logarithm(standard_exponential(random_word(DRAW)));
}
#endif

#ifdef OP_multinomial_winners
int64_t op(int64_t category, T best_score) {
  if (!is_finite(best_score)) report_fault(BAD_VALUE);
  return category;
}
#endif

// The largest weight gets 2^shift tickets.
#ifdef OP_multinomial_tickets
int64_t op(T weight, T largest, int shift) {
  bool valid = both(check_weight(weight), both(is_finite(largest), !is_zero(weight)));
  int exponent, largest_exponent;
  real ratio = real(SignedBits(significand_of(weight, exponent))) /
               real(SignedBits(significand_of(largest, largest_exponent)));
  return valid ? int64_t(ratio * power_of_two(max(shift + exponent - largest_exponent, -2))) : 0l;
}
#endif

// Without tickets, -1 leads to the first category and not past the last.
#ifdef OP_multinomial
T op(Draw, T tickets) {
  if (tickets == 0) report_fault(BAD_VALUE);
  return T(multiply_high(random_word(DRAW), Word(tickets))) - T(tickets == 0);
}
#endif
