// GLSL to SPIR-V, through glslang.
#pragma once

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace torch_ext::vulkan {

// File name to text.
using ShaderFiles = std::map<std::string, std::string>;

// The files under shaders/, embedded at build time.
const ShaderFiles& embedded_shaders();

struct CompileError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Includes are looked up in `generated`, then among the embedded files.
std::vector<uint32_t> compile_glsl(const std::string& source, const ShaderFiles& generated,
                                   bool with_debug_info);

// False with a glslang older than 13.
bool compiles_cooperative_matrix();

}  // namespace torch_ext::vulkan
