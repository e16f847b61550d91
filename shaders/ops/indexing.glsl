// Displacements for indirect.comp.

// `rank` counts the selected elements up to and including this one.
#ifdef OP_masked_select
int64_t op(int selected, int64_t rank, int64_t stride) {
  return selected != 0 ? (rank - 1) * stride : -1l;
}
#endif
