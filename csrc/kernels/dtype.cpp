#include "csrc/kernels/dtype.h"

namespace torch_ext::kernels {
namespace {

using enum ScalarType;

struct Holder {
  const char* type;
  const char* converter;
};

Holder holder_of(ScalarType dtype) {
  switch (value_dtype(dtype)) {
    case Int:
      return {"int", dtype == Bool ? "to_bool" : "to_int"};
    case Long:
      return {"int64_t", "to_int64"};
    case UInt64:
      return {"uint64_t", "to_uint64"};
    case Float:
      return {"float", "to_float"};
    case Double:
      return {"Float64", "to_float64"};
    case ComplexFloat:
      return {"vec2", "to_complex64"};
    default:
      return {"Complex128", "to_complex128"};
  }
}

std::string name_of(ScalarType dtype) {
  return std::string(c10::getDtypeNames(dtype).first);
}

}  // namespace

ScalarType value_dtype(ScalarType dtype) {
  switch (dtype) {
    case Bool:
    case Byte:
    case Char:
    case UInt16:
    case Short:
    case Int:
      return Int;
    case UInt32:
    case Long:
      return Long;
    case Half:
    case BFloat16:
      return Float;
    case ComplexHalf:
      return ComplexFloat;
    case UInt64:
    case Float:
    case Double:
    case ComplexFloat:
    case ComplexDouble:
      return dtype;
    default:
      TORCH_CHECK_NOT_IMPLEMENTED(c10::isFloat8Type(dtype), "Shaders cannot compute with ", dtype);
      return Float;
  }
}

ScalarType carrier_dtype(size_t size) {
  return size == 1 ? Byte : size == 2 ? UInt16 : size == 4 ? Int : size == 8 ? Long : ComplexDouble;
}

const char* glsl_type(ScalarType dtype) {
  return holder_of(dtype).type;
}

std::string decode(ScalarType dtype, const std::string& raw) {
  return "decode_" + name_of(dtype) + "(" + raw + ")";
}

std::string encode(ScalarType dtype, const std::string& value) {
  return "encode_" + name_of(dtype) + "(" + value + ")";
}

std::string convert(ScalarType dtype, const std::string& value) {
  return std::string(holder_of(dtype).converter) + "(" + value + ")";
}

std::string narrow(ScalarType dtype, const std::string& value) {
  const std::string held = convert(dtype, value);
  if (c10::toRealValueType(dtype) == Half) return "round_to_float16(" + held + ")";
  return dtype == value_dtype(dtype) ? held : decode(dtype, encode(dtype, held));
}

}  // namespace torch_ext::kernels
