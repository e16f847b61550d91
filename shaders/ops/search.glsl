// Predicates for search.comp.
#include "lib/sort_key.glsl"

// As on the CPU, searchsorted moves right whenever either side is NaN.
#ifdef OP_search_left
bool op(T boundary, T value) {
  return key_of(boundary) < key_of(value) || is_nan_key(max(key_of(boundary), key_of(value)));
}
#endif

#ifdef OP_search_right
bool op(T boundary, T value) {
  return key_of(boundary) <= key_of(value) || is_nan_key(key_of(boundary));
}
#endif

#ifdef OP_search_in_sort_order
bool op(T boundary, T value) { return key_of(boundary) < key_of(value); }
#endif
