// The seven types that shaders hold values in, and casts between them as C++ does them on the CPU:
// int, int64_t, uint64_t, float, Float64, and the complex vec2 and Complex128.
#include "lib/float_formats.glsl"

#if HAS_FLOAT64
#define Float64 double
#define Complex128 dvec2
uint64_t bits_of(double x) { return doubleBitsToUint64(x); }
double float64_from_bits(uint64_t bits) { return uint64BitsToDouble(bits); }
#else
// These can be stored, copied and cast, and nothing more.
struct Float64 { uint64_t bits; };
struct Complex128 { Float64 x; Float64 y; };
uint64_t bits_of(Float64 x) { return x.bits; }
Float64 float64_from_bits(uint64_t bits) { return Float64(bits); }
#endif
uint bits_of(float x) { return floatBitsToUint(x); }

// What x86 gives for NaN and for values out of range.
const int INT_MIN = int(0x80000000u);
const int64_t INT64_MIN = int64_t(1ul << 63);

// A zero that the driver cannot see. Mesa folds a product with a known zero or a known bool, and
// loses NaN and the sign of zero, whatever the shader's modes ask.
int hidden_zero() { return int(gl_NumWorkGroups.x >> 31); }

// A bool is held as the int 0 or 1.
int to_bool(bool x) { return int(x); }
int to_bool(int x) { return int(x != 0); }
int to_bool(int64_t x) { return int(x != 0); }
int to_bool(uint64_t x) { return int(x != 0); }
int to_bool(float x) { return int(bits_of(x) << 1 != 0); }
int to_bool(Float64 x) { return int(bits_of(x) << 1 != 0); }
int to_bool(vec2 x) { return to_bool(x.x) | to_bool(x.y); }
int to_bool(Complex128 x) { return to_bool(x.x) | to_bool(x.y); }

int64_t to_int64(int x) { return int64_t(x); }
int64_t to_int64(int64_t x) { return x; }
int64_t to_int64(uint64_t x) { return int64_t(x); }
int64_t to_int64(float x) { return abs(x) < 9223372036854775808.0 ? int64_t(x) : INT64_MIN; }
int64_t to_int64(Float64 x) {
  if (bits_of(x) << 1 >= (1023ul + 63) << 53) return INT64_MIN;
  int64_t magnitude = int64_t(float64_bits_to_integer(bits_of(x)));
  return int64_t(bits_of(x)) < 0 ? -magnitude : magnitude;
}

int to_int(int x) { return x; }
int to_int(int64_t x) { return int(x); }
int to_int(uint64_t x) { return int(x); }
int to_int(float x) { return abs(x) < 2147483648.0 ? int(x) : INT_MIN; }
int to_int(Float64 x) {
  int64_t wide = to_int64(x);
  return wide == int64_t(int(wide)) ? int(wide) : INT_MIN;
}

uint64_t to_uint64(int x) { return uint64_t(int64_t(x)); }
uint64_t to_uint64(int64_t x) { return uint64_t(x); }
uint64_t to_uint64(uint64_t x) { return x; }
uint64_t to_uint64(float x) { return x > 0 ? uint64_t(x) : uint64_t(to_int64(x)); }
uint64_t to_uint64(Float64 x) {
  return int64_t(bits_of(x)) > 0 ? float64_bits_to_integer(bits_of(x)) : uint64_t(to_int64(x));
}

float to_float(int x) { return float(x | hidden_zero()); }
float to_float(int64_t x) { return float(x); }
float to_float(uint64_t x) { return float(x); }
float to_float(float x) { return x; }
float to_float(Float64 x) { return uintBitsToFloat(float64_to_float32_bits(bits_of(x))); }

#if HAS_FLOAT64
double to_float64(int x) { return double(x | hidden_zero()); }
double to_float64(int64_t x) { return double(x); }
double to_float64(uint64_t x) { return double(x); }
#else
Float64 to_float64(int64_t x) { return Float64(integer_to_float64_bits(uint64_t(abs(x)), x < 0)); }
Float64 to_float64(int x) { return to_float64(int64_t(x)); }
Float64 to_float64(uint64_t x) { return Float64(integer_to_float64_bits(x, false)); }
#endif
Float64 to_float64(float x) { return float64_from_bits(float32_to_float64_bits(bits_of(x))); }
Float64 to_float64(Float64 x) { return x; }

#define FROM_COMPLEX(Source)                                                                \
  int to_int(Source z) { return to_int(z.x); }                                              \
  int64_t to_int64(Source z) { return to_int64(z.x); }                                      \
  uint64_t to_uint64(Source z) { return to_uint64(z.x); }                                   \
  float to_float(Source z) { return to_float(z.x); }                                        \
  Float64 to_float64(Source z) { return to_float64(z.x); }                                  \
  vec2 to_complex64(Source z) { return vec2(to_float(z.x), to_float(z.y)); }                \
  Complex128 to_complex128(Source z) { return Complex128(to_float64(z.x), to_float64(z.y)); }
FROM_COMPLEX(vec2)
FROM_COMPLEX(Complex128)

#define TO_COMPLEX(Source)                                                                 \
  vec2 to_complex64(Source x) { return vec2(to_float(x), intBitsToFloat(hidden_zero())); } \
  Complex128 to_complex128(Source x) {                                                     \
    return Complex128(to_float64(x), float64_from_bits(uint64_t(hidden_zero())));          \
  }
TO_COMPLEX(int)
TO_COMPLEX(int64_t)
TO_COMPLEX(uint64_t)
TO_COMPLEX(float)
TO_COMPLEX(Float64)
