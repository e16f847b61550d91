// The small steps of embeddings. Those that check something bear their operator's name.
#include "lib/math.glsl"

#if defined(OP_embedding_backward) || defined(OP_embedding_bag_backward)
// The key to sort by.
T op(T index, T count, T padding) {
  if (index >= count && index != padding) report_fault(INDEX_ERROR);
  return uint64_t(index) >= uint64_t(count) || index == padding ? count : index;
}
#endif

#ifdef OP_embedding_renorm
T op(T x, T norm, T limit) {
  const T GUARD = T(1e-7lf);  // The CPU's.
  return norm > limit ? x * divide(limit, norm + GUARD) : x;
}
#endif

#ifdef OP_embedding_bag
// An index's bag, from the number of bags that start at or before it.
T op(T started, T index, T count) {
  if (uint64_t(index) >= uint64_t(count)) report_fault(INDEX_OUT_OF_RANGE);
  return max(started - 1, 0l);
}
#endif

#ifdef OP_embedding_bag_offsets
// A bag's end and size. The last bag takes all the indices that are left.
T op(T start, T next_start, int bag, T bags, T indices, out TYPE_1 size) {
  T end = bag + 1 < bags ? next_start : indices;
  if (start > end || end > indices || (bag == 0 && start != 0)) report_fault(BAD_VALUE);
  size = TYPE_1(end - start);
  return end;
}
#endif

#ifdef OP_sample_weight_backward
#include "lib/total.glsl"
Accumulator lift(T gradient, T weight, int64_t index, int64_t padding) {
  return Accumulator(index == padding ? 0 : gradient * weight);
}
#endif
