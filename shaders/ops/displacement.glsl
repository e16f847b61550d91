// Adds one index's share to a displacement, where -1 stands for none. Every indexing operator uses
// this function under its own name, which its faults then carry.
#include "lib/index.glsl"

T op(T total, T index, T size, T stride, int negative, int fault) {
  T position = resolve(index, size, negative, fault);
  return total < 0 || position < 0 ? -1l : total + position * stride;
}
