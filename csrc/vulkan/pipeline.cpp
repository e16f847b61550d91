#include "csrc/vulkan/pipeline.h"

#include <sstream>

#include "csrc/vulkan/api.h"
#include "csrc/vulkan/device.h"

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
  define("SOFTWARE_DEVICE", has.is_software());
  define("KEEPS_SPECIAL_FLOAT32", has.keeps_special_float32);
  define("KEEPS_SPECIAL_FLOAT64", has.keeps_special_float64);
  define("ROUNDS_FLOAT32_TO_EVEN", has.rounds_float32_to_even);
  define("OUTPUTS", pipeline.outputs);
  define("INPUTS", pipeline.inputs);
  define("SLOTS", pipeline.slots());
  define("REPORTS_FAULTS", bool(pipeline.on_fault));
  define("SPILLED_ARGUMENTS", pipeline.spilled);
  return text.str();
}

vk::DescriptorSetLayout create_set_layout(vk::Device device, const Pipeline& pipeline) {
  std::vector<vk::DescriptorSetLayoutBinding> bindings;
  const auto add = [&](Binding binding, uint32_t count) {
    if (count == 0) return;
    bindings.push_back({.binding = binding,
                        .descriptorType = vk::DescriptorType::eStorageBuffer,
                        .descriptorCount = count,
                        .stageFlags = vk::ShaderStageFlagBits::eCompute});
  };
  add(kOutputBinding, pipeline.outputs);
  add(kInputBinding, pipeline.inputs);
  add(kStatusBinding, pipeline.on_fault ? 1 : 0);
  add(kArgumentBinding, pipeline.spilled ? 1 : 0);
  return device.createDescriptorSetLayout(vk::DescriptorSetLayoutCreateInfo{
      .flags = vk::DescriptorSetLayoutCreateFlagBits::ePushDescriptorKHR}
                                              .setBindings(bindings));
}

vk::PipelineLayout create_layout(const Device& device, const Pipeline& pipeline) {
  const vk::PushConstantRange push{.stageFlags = vk::ShaderStageFlagBits::eCompute,
                                   .size = device.capabilities().max_push_bytes};
  auto info = vk::PipelineLayoutCreateInfo().setPushConstantRanges(push);
  vk::DescriptorSetLayout set;
  if (!device.capabilities().device_address) {
    set = create_set_layout(device.handle(), pipeline);
    info.setSetLayouts(set);
  }
  return vk::Device(device.handle()).createPipelineLayout(info);
}

}  // namespace

Pipeline::Pipeline(Device& device, const Shader& shader)
    : name(shader.name), outputs(shader.outputs), inputs(shader.inputs), on_fault(shader.on_fault) {
  const auto& has = device.capabilities();
  spilled = slots() * sizeof(uint64_t) + shader.argument_bytes > has.max_push_bytes;
  if (slots() > kMaxSlots) throw std::runtime_error(name + " has too many operands");

  const auto spirv = compile_glsl(preamble(has, *this) + shader.source, shader.generated, false);
  const vk::Device owner = device.handle();
  const auto module = owner.createShaderModule(vk::ShaderModuleCreateInfo().setCode(spirv));
  layout = create_layout(device, *this);
  const vk::ComputePipelineCreateInfo info{
      .stage = {.stage = vk::ShaderStageFlagBits::eCompute, .module = module, .pName = "main"},
      .layout = layout};
  handle = owner.createComputePipeline(nullptr, info).value;
  owner.destroyShaderModule(module);
}

}  // namespace torch_ext::vulkan
