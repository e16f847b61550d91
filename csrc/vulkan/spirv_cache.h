// Keeps glslang's results on disk. With the driver's own cache warm, they are half of a first step.
#pragma once

#include "csrc/vulkan/compiler.h"

namespace torch_ext::vulkan {

// As compile_glsl() without debug information. A file that is missing, damaged or unwritable only
// costs the time to compile.
std::vector<uint32_t> cached_spirv(const std::string& source, const ShaderFiles& generated);

}  // namespace torch_ext::vulkan
