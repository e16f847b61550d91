// How shaders see PyTorch's dtypes. shaders/lib/dtypes.glsl holds the other half.
#pragma once

#include <c10/core/ScalarType.h>

#include <string>

namespace torch_ext::kernels {

using c10::ScalarType;

// The dtype whose GLSL type holds this dtype's values: int32 for int8, float32 for a half, ...
ScalarType value_dtype(ScalarType dtype);

// A dtype that carries `size` bytes unchanged.
ScalarType carrier_dtype(size_t size);

const char* glsl_type(ScalarType dtype);

// GLSL expressions: raw bytes to a value, a value to raw bytes, and any value to one of `dtype`.
std::string decode(ScalarType dtype, const std::string& raw);
std::string encode(ScalarType dtype, const std::string& value);
std::string convert(ScalarType dtype, const std::string& value);
// Like convert(), and also rounds or wraps to what `dtype` can store.
std::string narrow(ScalarType dtype, const std::string& value);

}  // namespace torch_ext::kernels
