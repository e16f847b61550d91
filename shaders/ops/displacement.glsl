// Adds one index's share to a displacement, where -1 stands for none. Every indexing operator uses
// this function under its own name, which its faults then carry.
#include "lib/index.glsl"

T op(T total, T index, T size, T stride, int negative, int fault) {
  bool valid = resolve(index, size, negative);
  report_invalid_index(fault);
  return valid && total >= 0 ? total + index * stride : -1l;
}
