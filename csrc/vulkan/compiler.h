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

// What a debugger finds in the module. A glslang older than 16 gives no more than the source.
enum class DebugInfo : uint8_t { None, Source, Variables };

// Includes are looked up in `generated`, then among the embedded files.
std::vector<uint32_t> compile_glsl(const std::string& source, const ShaderFiles& generated,
                                   DebugInfo debug_info);

// False with a glslang older than 16.
bool compiles_cooperative_matrix();

}  // namespace torch_ext::vulkan
