// Twice the precision of `real`, as the unevaluated sum x + y. No step relies on a fused fma(),
// which Vulkan does not promise.
#define Pair real2

Pair exact_sum(real a, real b) {
  precise real sum = a + b;
  precise real b_part = sum - a;
  precise real error = (a - (sum - b_part)) + (b - b_part);
  return Pair(sum, error);
}

// For |a| >= |b|.
Pair exact_ordered_sum(real a, real b) {
  precise real sum = a + b;
  precise real error = b - (sum - a);
  return Pair(sum, error);
}

Pair halves_of(real x) {
  real high = from_bits(bits_of(x) & (~Bits(0) << (MANTISSA / 2 + 1)));
  precise real low = x - high;
  return Pair(high, low);
}

Pair exact_product(real a, real b) {
  Pair p = halves_of(a), q = halves_of(b);
  precise real product = a * b;
  precise real error = (((p.x * q.x - product) + p.x * q.y) + p.y * q.x) + p.y * q.y;
  return Pair(product, error);
}

Pair pair_sum(Pair a, Pair b) {
  Pair sum = exact_sum(a.x, b.x);
  return exact_ordered_sum(sum.x, sum.y + (a.y + b.y));
}

Pair pair_product(Pair a, Pair b) {
  Pair product = exact_product(a.x, b.x);
  return Pair(product.x, product.y + (a.x * b.y + a.y * b.x));
}

// What is left of a after taking away quotient * b.
real residual(real a, real b, real quotient) {
  Pair product = exact_product(quotient, b);
  precise real rest = (a - product.x) - product.y;
  return rest;
}
