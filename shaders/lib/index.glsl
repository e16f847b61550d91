// The rules for one index. csrc/kernels/lookup.h holds the host's half.
const uint FROM_END = 1;
const uint SKIPS = 2;

// Noted here and reported once, which keeps branches out of the loops.
bool saw_invalid_index = false;

// Turns the index into a position. False if it names none.
bool resolve(inout int64_t index, int64_t size, uint negative) {
  index += (index >> 63) & (negative == FROM_END ? size : 0l);
  bool valid = uint64_t(index) < uint64_t(size);
  bool excused = negative == SKIPS ? index < size : valid;
  saw_invalid_index = excused ? saw_invalid_index : true;
  return valid;
}

void report_invalid_index(uint fault) {
  if (saw_invalid_index && fault != 0) report_fault(fault);
}
