// Conversions between floating-point formats in integer arithmetic. They keep subnormals on devices
// that flush them, round to nearest even, and need no float64 support.

// `value >> shift`, rounded to nearest even.
uint shift_rounding(uint value, int shift) {
  return (value + ((1u << (shift - 1)) - 1u) + ((value >> shift) & 1u)) >> shift;
}

uint64_t shift_rounding(uint64_t value, int shift) {
  return (value + ((1ul << (shift - 1)) - 1ul) + ((value >> shift) & 1ul)) >> shift;
}

int highest_bit(uint value) { return findMSB(value); }

int highest_bit(uint64_t value) {
  uvec2 halves = unpackUint2x32(value);
  return halves.y != 0 ? 32 + findMSB(halves.y) : findMSB(halves.x);
}

// The value of a finite magnitude in a format whose subnormals are all normal in float32.
float widen_small(uint magnitude, int mantissa, int bias) {
  float unit = uintBitsToFloat(uint(128 - bias - mantissa) << 23);
  uint normal = (magnitude << (23 - mantissa)) + (uint(127 - bias) << 23);
  return magnitude >> mantissa == 0 ? float(magnitude) * unit : uintBitsToFloat(normal);
}

// The inverse. Too large a magnitude gives too large a result, for the caller to saturate.
uint narrow_small(uint magnitude, int mantissa, int bias) {
  int exponent = int(magnitude >> 23) - 127 + bias;
  uint fraction = magnitude & 0x7fffffu;
  uint scaled = (uint(max(exponent, 1)) << 23) | fraction;
  return shift_rounding(scaled, min(23 - mantissa + max(1 - exponent, 0), 31));
}

uint64_t float32_to_float64_bits(uint bits) {
  uint magnitude = bits & 0x7fffffffu;
  int shift = max(23 - findMSB(magnitude), 0);  // Normalises a subnormal.
  int rebias = magnitude >= 0x7f800000u ? 2047 - 255 : 1023 - 127 - shift;
  uint normal = magnitude << shift;
  uint high = magnitude == 0 ? 0 : (normal >> 3) + (uint(rebias) << 20);
  return packUint2x32(uvec2(normal << 29, high | (bits & 0x80000000u)));
}

uint float64_to_float32_bits(uint64_t bits) {
  uvec2 halves = unpackUint2x32(bits);
  uint high = halves.y & 0x7fffffffu;
  int exponent = int(high >> 20) - 1023 + 127;
  // The top 31 bits of the significand, the last of them sticky, decide the rounding.
  uint significand = 0x40000000u | ((high & 0xfffffu) << 10) | (halves.x >> 22) |
                     uint((halves.x & 0x3fffffu) != 0);
  uint rounded = exponent < -23 ? 0 : shift_rounding(significand, 7 + clamp(1 - exponent, 0, 24));
  uint magnitude = min(rounded + (uint(clamp(exponent, 1, 255) - 1) << 23), 0x7f800000u);
  bool nan = (high | uint(halves.x != 0)) > 0x7ff00000u;
  return (nan ? 0x7fc00000u : magnitude) | (halves.y & 0x80000000u);
}

uint64_t integer_to_float64_bits(uint64_t magnitude, bool negative) {
  int top = highest_bit(magnitude);
  uint64_t aligned = magnitude << (63 - max(top, 0));
  uint64_t significand = shift_rounding((aligned >> 1) | (aligned & 1ul), 10);
  uint64_t bits = significand + (uint64_t(1022 + top) << 52);
  return magnitude == 0 ? 0ul : bits | (uint64_t(negative) << 63);
}

// Truncates the magnitude, which must be below 2^64.
uint64_t float64_bits_to_integer(uint64_t bits) {
  int exponent = int((bits >> 52) & 0x7fful) - 1023;
  return exponent < 0 ? 0ul : ((bits << 11) | (1ul << 63)) >> (63 - min(exponent, 63));
}
