// Unsigned keys that order as sorting orders T: both zeros are equal, and every NaN is equal and
// above all numbers. Only bits are touched, so float64 needs no support from the device.
#define Key UNSIGNED_T
const Key KEY_SIGN = Key(1) << (REAL_BITS - 1);

#if IS_INTEGER
const Key KEY_OF_ZERO = T(-1) < T(0) ? KEY_SIGN : Key(0);
Key key_of(T x) { return Key(x) ^ KEY_OF_ZERO; }
uint sign_of(T x) { return 0; }
T from_key(Key key, uint sign) { return T(key ^ KEY_OF_ZERO); }
bool is_nan_key(Key key) { return false; }
#else
const Key INFINITE_MAGNITUDE = Key(REAL_BITS == 64 ? 0x7ff0000000000000ul : 0x7f800000ul);

// What the key of a zero or of a NaN leaves out.
uint sign_of(T x) { return uint(bits_of(x) >> (REAL_BITS - 1)); }

Key key_of(T x) {
  Key magnitude = bits_of(x) & ~KEY_SIGN;
  Key of_number = KEY_SIGN + (sign_of(x) != 0 ? -magnitude : magnitude);
  return magnitude > INFINITE_MAGNITUDE ? ~Key(0) : of_number;
}

T from_key(Key key, uint sign) {
  Key bits = (key < KEY_SIGN ? KEY_SIGN - key : key - KEY_SIGN) | (Key(sign) << (REAL_BITS - 1));
#if REAL_BITS == 64
  return float64_from_bits(bits);
#else
  return uintBitsToFloat(bits);
#endif
}

bool is_nan_key(Key key) { return key == ~Key(0); }
#endif

// `descending` is 0 or 1. Its own inverse.
Key directed(Key key, int descending) { return key ^ Key(-int64_t(descending)); }
