// Writes the definitions that specialise an engine's GLSL for one variant.
#pragma once

#include <c10/util/StringUtil.h>

#include "csrc/kernels/variant.h"

namespace torch_ext::kernels {

template <class... Value>
std::string define(const std::string& name, const Value&... value) {
  return c10::str("#define ", name, " ", value..., "\n");
}

inline std::string include(const std::string& path) {
  return c10::str("#include \"", path, "\"\n");
}

// Throws NeedsFloat64 if the device cannot run it.
vulkan::Shader shader_for(const Variant& variant, const vulkan::Capabilities& has);

// What shaders/lib/dtypes.glsl and shaders/lib/math.glsl need, to compute in `compute`.
std::string type_definitions(ScalarType compute, bool refine_division);

}  // namespace torch_ext::kernels
