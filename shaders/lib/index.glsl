// The rules for one index. csrc/kernels/lookup.h holds the host's half.
const uint FROM_END = 1;
const uint SKIPS = 2;

// Gives the position that the index names, or a negative number where there is none.
int64_t resolve(int64_t index, int64_t size, uint negative, uint fault) {
  if (index < 0 && negative == FROM_END) index += size;
  if (uint64_t(index) < uint64_t(size)) return index;
  if (fault != 0 && (index >= 0 || negative != SKIPS)) report_fault(fault);
  return -1l;
}
