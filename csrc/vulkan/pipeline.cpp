#include "csrc/vulkan/pipeline.h"

#include <sstream>

#include "csrc/vulkan/api.h"
#include "csrc/vulkan/device.h"
#include "csrc/vulkan/renderdoc.h"
#include "csrc/vulkan/spirv_cache.h"

namespace torch_ext::vulkan {
namespace {

std::string preamble(const Capabilities& has, const Pipeline& pipeline) {
  std::ostringstream text;
  text << "#version 460\n#extension GL_GOOGLE_include_directive : require\n";
  const auto define = [&](const char* name, uint32_t value) {
    text << "#define " << name << ' ' << std::to_string(value) << '\n';
  };
  define("DEVICE_ADDRESS", has.device_address);
  define("HAS_FLOAT16", has.float16);
  define("HAS_FLOAT64", has.float64);
  define("HAS_SUBGROUPS", has.subgroups);
  define("SUBGROUP_SIZE", has.subgroup_size);
  define("MATRIX_M", has.matrix_shape.m);
  define("MATRIX_N", has.matrix_shape.n);
  define("MATRIX_K", has.matrix_shape.k);
  define("SOFTWARE_DEVICE", has.is_software());
  define("KEEPS_SPECIAL_FLOAT32", has.keeps_special_float32);
  define("KEEPS_SPECIAL_FLOAT64", has.keeps_special_float64);
  define("ROUNDS_FLOAT32_TO_EVEN", has.rounds_float32_to_even);
  define("OUTPUTS", pipeline.outputs);
  define("INPUTS", pipeline.inputs);
  define("SLOTS", pipeline.slots());
  define("REPORTS_FAULTS", bool(pipeline.on_fault));
  define("SPILLED_ARGUMENTS", pipeline.spilled);
  const auto define_each = [&](const char* name, uint32_t first, uint32_t count) {
    text << "#define " << name << "(F, x)";
    for (uint32_t k = 0; k < count; ++k) text << " F(x, " << std::to_string(first + k) << ')';
    text << '\n';
  };
  define_each("EACH_OUTPUT", 0, pipeline.outputs);
  define_each("EACH_INPUT", pipeline.outputs, pipeline.inputs);
  return text.str();
}

vk::DescriptorSetLayout create_set_layout(vk::Device device, const Pipeline& pipeline) {
  std::vector<vk::DescriptorSetLayoutBinding> bindings;
  bindings.reserve(pipeline.slots());
  for (uint32_t slot = pipeline.first_binding; slot < pipeline.slots(); ++slot) {
    bindings.push_back({.binding = slot,
                        .descriptorType = static_cast<vk::DescriptorType>(pipeline.kind_of(slot)),
                        .descriptorCount = 1,
                        .stageFlags = vk::ShaderStageFlagBits::eCompute});
  }
  return device.createDescriptorSetLayout(vk::DescriptorSetLayoutCreateInfo{
      .flags = vk::DescriptorSetLayoutCreateFlagBits::ePushDescriptorKHR}
                                              .setBindings(bindings));
}

vk::PipelineLayout create_layout(const Device& device, const Pipeline& pipeline) {
  const vk::PushConstantRange push{.stageFlags = vk::ShaderStageFlagBits::eCompute,
                                   .size = device.capabilities().max_push_bytes};
  auto info = vk::PipelineLayoutCreateInfo().setPushConstantRanges(push);
  vk::DescriptorSetLayout set;
  if (pipeline.first_binding < pipeline.slots()) {
    set = create_set_layout(device.handle(), pipeline);
    info.setSetLayouts(set);
  }
  return vk::Device(device.handle()).createPipelineLayout(info);
}

DebugInfo debug_info_for(const Capabilities& has) {
  // glslang describes pointers with a further extension, which RenderDoc may not offer.
  return has.debug_variables && !has.device_address ? DebugInfo::Variables : DebugInfo::Source;
}

// Whether the module holds the instruction, with this first operand if one is given.
bool has_instruction(const std::vector<uint32_t>& spirv, uint32_t opcode,
                     std::optional<uint32_t> operand = {}) {
  constexpr size_t kHeaderWords = 5;
  for (size_t at = kHeaderWords; at < spirv.size(); at += spirv[at] >> 16) {
    if ((spirv[at] & 0xffff) == opcode && (!operand || spirv[at + 1] == *operand)) return true;
  }
  return false;
}

constexpr uint32_t kOpCapability = 17;
constexpr uint32_t kOpControlBarrier = 224;
constexpr uint32_t kCapabilityFloat64 = 10;
constexpr uint32_t kCapabilitySubgroups = 61;

}  // namespace

Pipeline::Pipeline(const Capabilities& has, const Shader& shader)
    : name(shader.name), outputs(shader.outputs), inputs(shader.inputs), on_fault(shader.on_fault) {
  spilled = slots() * sizeof(uint64_t) + shader.argument_bytes > has.max_push_bytes;
  if (has.device_address) first_binding = slots() - (spilled ? 1 : 0);
  if (slots() > kMaxSlots) throw std::runtime_error(name + " has too many operands");
  constexpr uint32_t kUniformBytes = 16384;  // What every device can bind.
  if (shader.argument_bytes > kUniformBytes) {
    throw std::runtime_error(name + " has more than 16 KiB of sizes and numbers");
  }
}

void Pipeline::check(const Shader& shader) {
  const Capabilities has{.float64 = true, .max_push_bytes = 128};
  compile_glsl(preamble(has, Pipeline(has, shader)) + shader.source, shader.generated,
               DebugInfo::None);
}

Pipeline::Pipeline(Device& device, const Shader& shader) : Pipeline(device.capabilities(), shader) {
  const auto& has = device.capabilities();
  const std::string source = preamble(has, *this) + shader.source;
  const auto spirv = under_renderdoc() ? compile_glsl(source, shader.generated, debug_info_for(has))
                                       : cached_spirv(source, shader.generated);
  if (!has.float64 && has_instruction(spirv, kOpCapability, kCapabilityFloat64)) {
    throw CompileError(name + " uses double, and this device has no float64 arithmetic");
  }
  has_barrier = has_instruction(spirv, kOpControlBarrier);
  const vk::Device owner = device.handle();
  const auto module = owner.createShaderModule(vk::ShaderModuleCreateInfo().setCode(spirv));
  layout = create_layout(device, *this);
  vk::ComputePipelineCreateInfo info{
      .flags = vk::PipelineCreateFlagBits::eDispatchBase,
      .stage = {.stage = vk::ShaderStageFlagBits::eCompute, .module = module, .pName = "main"},
      .layout = layout};
  if (has.subgroups && shader.whole_subgroups &&
      has_instruction(spirv, kOpCapability, kCapabilitySubgroups)) {
    info.stage.flags = vk::PipelineShaderStageCreateFlagBits::eRequireFullSubgroups;
  }
  handle = owner.createComputePipeline(nullptr, info).value;
  if (under_renderdoc()) {
    name_object(owner, VK_OBJECT_TYPE_SHADER_MODULE, VkShaderModule(module), name);
    name_object(owner, VK_OBJECT_TYPE_PIPELINE, handle, name);
  }
  owner.destroyShaderModule(module);
}

}  // namespace torch_ext::vulkan
