#include "csrc/vulkan/compiler.h"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

namespace torch_ext::vulkan {
namespace {

class Includer final : public glslang::TShader::Includer {
 public:
  explicit Includer(const ShaderFiles& generated) : generated_(generated) {}

  IncludeResult* includeLocal(const char* name, const char* /*includer*/, size_t depth) override {
    constexpr size_t kMaxDepth = 32;
    if (depth > kMaxDepth) return nullptr;
    for (const ShaderFiles* files : {&generated_, &embedded_shaders()}) {
      if (const auto file = files->find(name); file != files->end()) {
        return new IncludeResult(name, file->second.data(), file->second.size(), nullptr);
      }
    }
    return nullptr;
  }

  void releaseInclude(IncludeResult* result) override { delete result; }

 private:
  const ShaderFiles& generated_;
};

}  // namespace

std::vector<uint32_t> compile_glsl(const std::string& source, const ShaderFiles& generated,
                                   DebugInfo debug_info) {
  [[maybe_unused]] static const bool initialised = glslang::InitializeProcess();

  const bool with_source = debug_info != DebugInfo::None;
  const bool with_variables =
      debug_info == DebugInfo::Variables && glslang::GetVersion().major >= 16;
  glslang::TShader shader(EShLangCompute);
  const char* text = source.c_str();
  const char* name = "main.comp";
  shader.setStringsWithLengthsAndNames(&text, nullptr, &name, 1);
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
  shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_2);
  shader.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_5);
  const auto messages = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules |
                                                 (with_source ? EShMsgDebugInfo : EShMsgDefault));
  shader.setDebugInfo(with_variables);
  Includer includer(generated);
  if (!shader.parse(GetDefaultResources(), 460, false, messages, includer)) {
    throw CompileError(shader.getInfoLog());
  }
  glslang::TProgram program;
  program.addShader(&shader);
  if (!program.link(messages)) throw CompileError(program.getInfoLog());

  glslang::SpvOptions options;
  options.generateDebugInfo = with_source;
  options.emitNonSemanticShaderDebugInfo = with_variables;
  options.emitNonSemanticShaderDebugSource = with_variables;
  std::vector<uint32_t> spirv;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), spirv, &options);
  return spirv;
}

bool compiles_cooperative_matrix() {
  return glslang::GetVersion().major >= 16;
}

}  // namespace torch_ext::vulkan
