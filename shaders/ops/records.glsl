// Elements to and from the records that sort.comp orders. A record is a key, then a tag that holds
// the element's position and sign. Each takes half of an int64, or of a complex128 if that is short.
#include "lib/sort_key.glsl"

uint64_t tag_of(T x, int64_t position) { return uint64_t(position) << 1 | sign_of(x); }

T element_of(uint64_t key, uint64_t tag, int descending, out int64_t position) {
  position = int64_t(tag >> 1);
  return from_key(directed(Key(key), descending), uint(tag) & 1);
}

#ifdef OP_to_record
int64_t op(T x, int64_t position, int descending) {
  return int64_t(uint64_t(directed(key_of(x), descending)) << 32 | tag_of(x, position));
}
#endif

#ifdef OP_from_record
T op(int64_t record, int descending, out int64_t position) {
  return element_of(uint64_t(record) >> 32, uint(record), descending, position);
}
#endif

#ifdef OP_to_wide_record
Complex128 op(T x, int64_t position, int descending) {
  return Complex128(float64_from_bits(directed(key_of(x), descending)),
                    float64_from_bits(tag_of(x, position)));
}
#endif

#ifdef OP_from_wide_record
T op(Complex128 record, int descending, out int64_t position) {
  return element_of(bits_of(record.x), bits_of(record.y), descending, position);
}
#endif
