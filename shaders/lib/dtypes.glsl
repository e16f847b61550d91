// Each dtype's raw bytes to and from the type that holds its values. csrc/kernels/dtype.cpp names
// these functions. Raw bytes beyond the dtype's size are zero.
#include "lib/convert.glsl"

uvec4 as_raw(uint bits) { return uvec4(bits, 0, 0, 0); }
uvec4 as_raw(uint64_t bits) { return uvec4(unpackUint2x32(bits), 0, 0); }

// Element i of a raw word whose elements have `size` bytes. RAW_ELEMENT needs a literal size.
#define NARROW_ELEMENT(size, word, i) \
  as_raw((word[(i) * (size) / 4] >> ((i) * (size) % 4 * 8)) & (~0u >> (32 - 8 * (size))))
#define RAW_ELEMENT_1(word, i) NARROW_ELEMENT(1, word, i)
#define RAW_ELEMENT_2(word, i) NARROW_ELEMENT(2, word, i)
#define RAW_ELEMENT_4(word, i) NARROW_ELEMENT(4, word, i)
#define RAW_ELEMENT_8(word, i) uvec4((i) == 0 ? word.xy : word.zw, 0, 0)
#define RAW_ELEMENT_16(word, i) word
#define RAW_ELEMENT(size, word, i) PASTE(RAW_ELEMENT_, size)(word, i)

int decode_bool(uvec4 raw) { return int(raw.x != 0); }
int decode_uint8(uvec4 raw) { return int(raw.x); }
int decode_int8(uvec4 raw) { return int(raw.x << 24) >> 24; }
int decode_uint16(uvec4 raw) { return int(raw.x); }
int decode_int16(uvec4 raw) { return int(raw.x << 16) >> 16; }
int decode_int32(uvec4 raw) { return int(raw.x); }
int64_t decode_uint32(uvec4 raw) { return int64_t(raw.x); }
uint64_t decode_uint64(uvec4 raw) { return packUint2x32(raw.xy); }
int64_t decode_int64(uvec4 raw) { return int64_t(decode_uint64(raw)); }
float decode_bfloat16(uvec4 raw) { return uintBitsToFloat(raw.x << 16); }
float decode_float32(uvec4 raw) { return uintBitsToFloat(raw.x); }
Float64 decode_float64(uvec4 raw) { return float64_from_bits(decode_uint64(raw)); }
vec2 decode_complex64(uvec4 raw) { return uintBitsToFloat(raw.xy); }
Complex128 decode_complex128(uvec4 raw) {
  return Complex128(decode_float64(raw), decode_float64(raw.zwzw));
}

uvec4 encode_bool(int x) { return as_raw(uint(x)); }
uvec4 encode_uint8(int x) { return as_raw(uint(x) & 0xffu); }
uvec4 encode_int8(int x) { return encode_uint8(x); }
uvec4 encode_uint16(int x) { return as_raw(uint(x) & 0xffffu); }
uvec4 encode_int16(int x) { return encode_uint16(x); }
uvec4 encode_int32(int x) { return as_raw(uint(x)); }
uvec4 encode_uint32(int64_t x) { return as_raw(uint(x)); }
uvec4 encode_uint64(uint64_t x) { return as_raw(x); }
uvec4 encode_int64(int64_t x) { return as_raw(uint64_t(x)); }
uvec4 encode_float32(float x) { return as_raw(bits_of(x)); }
uvec4 encode_float64(Float64 x) { return as_raw(bits_of(x)); }
uvec4 encode_complex64(vec2 z) { return uvec4(floatBitsToUint(z), 0, 0); }
uvec4 encode_complex128(Complex128 z) {
  return uvec4(encode_float64(z.x).xy, encode_float64(z.y).xy);
}

uint magnitude_bits(float x) { return bits_of(x) & 0x7fffffffu; }
bool is_nan32(float x) { return magnitude_bits(x) > 0x7f800000u; }

uvec4 encode_bfloat16(float x) {
  return as_raw(is_nan32(x) ? 0x7fc0u : shift_rounding(bits_of(x), 16));
}

// A small format with a sign bit, whose magnitudes from `special` on are not finite.
float decode_small(uint bits, int width, int mantissa, int bias, uint special, bool has_infinity) {
  uint magnitude = bits & ((1u << (width - 1)) - 1u);
  uint not_finite = has_infinity && magnitude == special ? 0x7f800000u : 0x7fc00000u;
  uint wide = magnitude < special ? bits_of(widen_small(magnitude, mantissa, bias)) : not_finite;
  return uintBitsToFloat(wide | ((bits >> (width - 1)) << 31));
}

uvec4 encode_small(float x, int width, int mantissa, int bias, uint overflow, uint nan) {
  uint magnitude = min(narrow_small(magnitude_bits(x), mantissa, bias), overflow);
  return as_raw((is_nan32(x) ? nan : magnitude) | ((bits_of(x) >> 31) << (width - 1)));
}

float emulate_decode_float16(uvec4 raw) { return decode_small(raw.x, 16, 10, 15, 0x7c00u, true); }
uvec4 emulate_encode_float16(float x) { return encode_small(x, 16, 10, 15, 0x7c00u, 0x7e00u); }

// Drivers remove a native conversion to float16 and back.
float round_to_float16(float x) { return emulate_decode_float16(emulate_encode_float16(x)); }
vec2 round_to_float16(vec2 z) { return vec2(round_to_float16(z.x), round_to_float16(z.y)); }

#if HAS_FLOAT16
float decode_float16(uvec4 raw) { return float(uint16BitsToFloat16(uint16_t(raw.x))); }
uvec4 encode_float16(float x) { return as_raw(uint(float16BitsToUint16(float16_t(x)))); }
#else
#define decode_float16 emulate_decode_float16
#define encode_float16 emulate_encode_float16
#endif

vec2 decode_complex32(uvec4 raw) {
  return vec2(decode_float16(raw & 0xffffu), decode_float16(raw >> 16));
}
uvec4 encode_complex32(vec2 z) { return encode_float16(z.x) | (encode_float16(z.y) << 16); }

float decode_float8_e5m2(uvec4 raw) { return decode_small(raw.x, 8, 2, 15, 0x7cu, true); }
uvec4 encode_float8_e5m2(float x) { return encode_small(x, 8, 2, 15, 0x7cu, 0x7fu); }
float decode_float8_e4m3fn(uvec4 raw) { return decode_small(raw.x, 8, 3, 7, 0x7fu, false); }
uvec4 encode_float8_e4m3fn(float x) { return encode_small(x, 8, 3, 7, E4M3FN_OVERFLOW, 0x7fu); }

// The "fnuz" formats spend the bits of negative zero on their only NaN, which overflow gives too.
float decode_fnuz(uint bits, int mantissa, int bias) {
  float value = decode_small(bits, 8, mantissa, bias, 0x80u, false);
  return bits == 0x80u ? uintBitsToFloat(0x7fc00000u) : value;
}
uvec4 encode_fnuz(float x, int mantissa, int bias) {
  uint magnitude = min(narrow_small(magnitude_bits(x), mantissa, bias), 0x80u);
  return as_raw(magnitude == 0 ? 0 : magnitude | ((bits_of(x) >> 31) << 7));
}
float decode_float8_e5m2fnuz(uvec4 raw) { return decode_fnuz(raw.x, 2, 16); }
uvec4 encode_float8_e5m2fnuz(float x) { return encode_fnuz(x, 2, 16); }
float decode_float8_e4m3fnuz(uvec4 raw) { return decode_fnuz(raw.x, 3, 8); }
uvec4 encode_float8_e4m3fnuz(float x) { return encode_fnuz(x, 3, 8); }

// An exponent alone, from 2^-127 up. Ties round up, but for the one that would leave the smallest.
float decode_float8_e8m0fnu(uvec4 raw) {
  return uintBitsToFloat((raw.x << 23) | (raw.x == 0 || raw.x == 255 ? 0x400000u : 0));
}
uvec4 encode_float8_e8m0fnu(float x) {
  uint magnitude = magnitude_bits(x);
  return as_raw(magnitude == 0x400000u ? 0 : min((magnitude + 0x400000u) >> 23, 255u));
}
