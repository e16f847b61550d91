// Writes the definitions that specialise an engine's GLSL for one variant.
#pragma once

#include "csrc/kernels/variant.h"

namespace torch_ext::kernels {

// Throws NeedsFloat64 if the device cannot run it.
vulkan::Shader shader_for(const Variant& variant, const vulkan::Capabilities& has);

// What shaders/lib/dtypes.glsl and shaders/lib/math.glsl need, to compute in `compute`.
std::string type_definitions(ScalarType compute, bool refine_division);

}  // namespace torch_ext::kernels
