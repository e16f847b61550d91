// A compiled shader, and the host's half of the contract in shaders/lib/addressing.glsl.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <functional>
#include <string>

#include "csrc/vulkan/compiler.h"

namespace torch_ext::vulkan {

class Device;
struct Capabilities;

// Throws the exception that stands for a code given to the shader's report_fault().
using FaultHandler = std::function<void(uint32_t code)>;

struct Shader {
  std::string name;
  std::string source;  // What follows the version line and the device's definitions.
  ShaderFiles generated;
  uint32_t outputs;
  uint32_t inputs;
  uint32_t argument_bytes;
  FaultHandler on_fault;         // Empty if the shader never reports one.
  bool whole_subgroups = false;  // The workgroup's size is a multiple of the subgroup's.
};

// Pipelines live as long as the process, since any batch may still name them.
struct Pipeline {
  Pipeline(Device& device, const Shader& shader);

  // Throws CompileError if the shader would not compile for any device. Vulkan is not touched.
  static void check(const Shader& shader);

  // A slot is one buffer range of a launch. After the outputs and inputs come the status word and
  // the spilled arguments, where the shader has them.
  uint32_t slots() const { return outputs + inputs + (on_fault ? 1 : 0) + (spilled ? 1 : 0); }
  // A GPU reads a uniform buffer as it does push constants, and spends no registers on it.
  VkDescriptorType kind_of(uint32_t slot) const {
    return spilled && slot + 1 == slots() ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                          : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  }

  std::string name;
  uint32_t outputs;
  uint32_t inputs;
  FaultHandler on_fault;
  uint32_t first_binding = 0;  // The slots before it are reached through device addresses.
  bool spilled = false;        // The arguments outgrow the push constants.
  bool has_barrier = false;    // The shader calls barrier(), so no invocation may leave early.
  VkPipelineLayout layout;
  VkPipeline handle;

 private:
  Pipeline(const Capabilities& has, const Shader& shader);
};

inline constexpr uint32_t kMaxSlots = 16;

}  // namespace torch_ext::vulkan
