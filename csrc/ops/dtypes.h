// Sets of dtypes. An operator accepts the same set as its CPU kernel.
#pragma once

#include <c10/core/ScalarType.h>

namespace torch_ext::ops {

using Dtypes = uint64_t;

template <class... Dtype>
constexpr Dtypes dtypes(Dtype... dtype) {
  return ((Dtypes{1} << static_cast<int>(dtype)) | ...);
}

inline constexpr Dtypes kBools = dtypes(c10::kBool);
inline constexpr Dtypes kIntegers =
    dtypes(c10::kByte, c10::kChar, c10::kShort, c10::kInt, c10::kLong);
inline constexpr Dtypes kIndices = dtypes(c10::kInt, c10::kLong);
inline constexpr Dtypes kWideUnsigned = dtypes(c10::kUInt16, c10::kUInt32, c10::kUInt64);
inline constexpr Dtypes kHalves = dtypes(c10::kHalf, c10::kBFloat16);
inline constexpr Dtypes kFullFloats = dtypes(c10::kFloat, c10::kDouble);
inline constexpr Dtypes kFloats = kHalves | kFullFloats;
inline constexpr Dtypes kFloat8s =
    dtypes(c10::kFloat8_e5m2, c10::kFloat8_e4m3fn, c10::kFloat8_e5m2fnuz, c10::kFloat8_e4m3fnuz,
           c10::kFloat8_e8m0fnu);
inline constexpr Dtypes kComplexes = dtypes(c10::kComplexFloat, c10::kComplexDouble);
inline constexpr Dtypes kComplex32 = dtypes(c10::kComplexHalf);
inline constexpr Dtypes kReals = kIntegers | kFloats;
inline constexpr Dtypes kInexact = kFloats | kComplexes;
inline constexpr Dtypes kNumbers = kReals | kComplexes;
inline constexpr Dtypes kEverything = kNumbers | kBools | kWideUnsigned | kFloat8s | kComplex32;

constexpr bool is_among(c10::ScalarType dtype, Dtypes set) {
  return (dtypes(dtype) & set) != 0;
}

inline void check_dtype(const char* name, c10::ScalarType dtype, Dtypes accepted) {
  TORCH_CHECK_NOT_IMPLEMENTED(is_among(dtype, accepted), '"', name, "\" not implemented for '",
                              dtype, "'");
}

}  // namespace torch_ext::ops
