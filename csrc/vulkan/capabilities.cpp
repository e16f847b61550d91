#include "csrc/vulkan/capabilities.h"

#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "csrc/vulkan/api.h"
#include "csrc/vulkan/environment.h"
#include "csrc/vulkan/renderdoc.h"
#include "csrc/vulkan/tensor_cores.h"

namespace torch_ext::vulkan {
namespace {

// Shaders hold byte offsets in signed 32-bit integers.
constexpr uint64_t kMaxOffset = (uint64_t{1} << 31) - 1;
constexpr uint64_t kMinRange = 4096;
constexpr uint32_t kMaxQueues = 8;

void choose_memory(vk::PhysicalDevice device, Capabilities& out) {
  using enum vk::MemoryPropertyFlagBits;
  const auto memory = device.getMemoryProperties();
  // Drivers list the plainest type with the wanted properties first.
  const auto find = [&](vk::MemoryPropertyFlags wanted) -> std::optional<uint32_t> {
    for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
      if ((memory.memoryTypes[i].propertyFlags & wanted) == wanted) return i;
    }
    return std::nullopt;
  };
  const auto mapped = eHostVisible | eHostCoherent;
  const auto unified = find(eDeviceLocal | mapped | eHostCached);
  out.host_visible = unified && out.type != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  // Vulkan guarantees a device-local type and a mapped one.
  const uint32_t own = (out.host_visible ? unified : find(eDeviceLocal)).value_or(0);
  const uint32_t host = find(mapped | eHostCached).value_or(find(mapped).value_or(0));
  const auto heap_size = [&](uint32_t type) {
    return memory.memoryHeaps[memory.memoryTypes[type].heapIndex].size;
  };
  out.total_memory = heap_size(own);
  // Without a resizable BAR, the host sees only a small window of a card's memory.
  const uint32_t window = out.host_visible ? own : find(eDeviceLocal | mapped).value_or(host);
  out.memory_types = {own, heap_size(window) >= out.total_memory ? window : host, host, window};
  std::ranges::transform(out.memory_types, out.heap_sizes.begin(), heap_size);
  for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
    if (memory.memoryTypes[i].propertyFlags & eHostCoherent) out.coherent_types |= 1U << i;
  }
  out.host_import = has_extension(device, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
  // A small part of a second for the slowest of each class. A card's speed grows with its memory.
  constexpr uint64_t kSlowCost = uint64_t{256} << 20;
  out.max_cost = out.type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU
                     ? std::max(out.total_memory / 4, kSlowCost)
                     : kSlowCost;
}

void choose_queues(vk::PhysicalDevice device, Capabilities& out) {
  const auto families = device.getQueueFamilyProperties();
  // Queues that also draw take turns on one engine. Those that only compute run side by side.
  const auto merit = [](const vk::QueueFamilyProperties& family) {
    return std::tuple(bool(family.queueFlags & vk::QueueFlagBits::eCompute),
                      family.timestampValidBits > 0, family.queueCount > 1,
                      !(family.queueFlags & vk::QueueFlagBits::eGraphics) && family.queueCount > 1);
  };
  const auto best = std::ranges::max_element(families, {}, merit);
  if (best == families.end() || !(best->queueFlags & vk::QueueFlagBits::eCompute)) {
    out.missing = "a compute queue";
    return;
  }
  out.queue_family = best - families.begin();
  out.queues = std::min(best->queueCount, kMaxQueues);
  out.timestamp_bits = best->timestampValidBits;
}

void read_features(vk::PhysicalDevice device, Capabilities& out) {
  const auto chain =
      device.getFeatures2<vk::PhysicalDeviceFeatures2, vk::PhysicalDeviceVulkan11Features,
                          vk::PhysicalDeviceVulkan12Features>();
  const auto& v10 = chain.get<vk::PhysicalDeviceFeatures2>().features;
  const auto& v11 = chain.get<vk::PhysicalDeviceVulkan11Features>();
  const auto& v12 = chain.get<vk::PhysicalDeviceVulkan12Features>();
  if (!v10.shaderInt64) out.missing = "64-bit integers";
  if (!v11.storageBuffer16BitAccess) out.missing = "16-bit storage";
  if (!v12.storageBuffer8BitAccess) out.missing = "8-bit storage";
  if (!v12.timelineSemaphore) out.missing = "timeline semaphores";
  if (!has_extension(device, VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME)) {
    out.missing = "push descriptors";
  }
  out.device_address = v12.bufferDeviceAddress;
  out.float16 = v12.shaderFloat16 && v10.shaderInt16;
  out.float64 = v10.shaderFloat64;
  if (has_extension(device, VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME)) {
    using Atomics = vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT;
    const auto atomics = device.getFeatures2<vk::PhysicalDeviceFeatures2, Atomics>();
    out.float_atomics = atomics.get<Atomics>().shaderBufferFloat32AtomicAdd;
  }
  out.debug_variables = has_extension(device, VK_KHR_SHADER_NON_SEMANTIC_INFO_EXTENSION_NAME);
  if (has_extension(device, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) {
    using Control = vk::PhysicalDeviceSubgroupSizeControlFeatures;
    const auto control = device.getFeatures2<vk::PhysicalDeviceFeatures2, Control>();
    out.subgroups = control.get<Control>().computeFullSubgroups;
  }
  out.cooperative_matrix = v12.vulkanMemoryModel && v12.vulkanMemoryModelDeviceScope;
}

void read_properties(vk::PhysicalDevice device, Capabilities& out) {
  const auto chain =
      device.getProperties2<vk::PhysicalDeviceProperties2, vk::PhysicalDeviceVulkan11Properties,
                            vk::PhysicalDeviceVulkan12Properties>();
  const auto& limits = chain.get<vk::PhysicalDeviceProperties2>().properties.limits;
  const auto& v11 = chain.get<vk::PhysicalDeviceVulkan11Properties>();
  const auto& v12 = chain.get<vk::PhysicalDeviceVulkan12Properties>();
  out.driver = std::string(v12.driverName.data()) + " " + v12.driverInfo.data();
  // Lavapipe keeps half subnormals in conversions without saying so.
  out.float16 = out.float16 && v12.shaderRoundingModeRTEFloat16 &&
                v12.shaderSignedZeroInfNanPreserveFloat16 &&
                (out.is_software() ||
                 (v12.shaderDenormPreserveFloat16 &&
                  v12.denormBehaviorIndependence != vk::ShaderFloatControlsIndependence::eNone));
  out.keeps_special_float32 = v12.shaderSignedZeroInfNanPreserveFloat32;
  out.keeps_special_float64 = v12.shaderSignedZeroInfNanPreserveFloat64;
  out.rounds_float32_to_even = v12.shaderRoundingModeRTEFloat32;
  out.float_controls = true;
  out.max_allocation = v11.maxMemoryAllocationSize;
  if (has_extension(device, VK_KHR_MAINTENANCE_4_EXTENSION_NAME)) {
    // maxMemoryAllocationSize is only advice, and NVIDIA goes far beyond it. This limit is firm.
    using Maintenance = vk::PhysicalDeviceMaintenance4Properties;
    const auto more = device.getProperties2<vk::PhysicalDeviceProperties2, Maintenance>();
    out.max_allocation = more.get<Maintenance>().maxBufferSize;
  }
  out.binding_alignment = std::max<uint32_t>(limits.minStorageBufferOffsetAlignment, 16);
  out.max_range = limits.maxStorageBufferRange - out.binding_alignment;
  out.max_push_bytes = std::min(limits.maxPushConstantsSize, 256U);
  out.max_workgroup = limits.maxComputeWorkGroupInvocations;
  out.max_groups_x = limits.maxComputeWorkGroupCount[0];
  out.max_shared_bytes = limits.maxComputeSharedMemorySize;
  out.subgroup_size = v11.subgroupSize;
  using enum vk::SubgroupFeatureFlagBits;
  const auto wanted = eBasic | eVote | eArithmetic | eBallot | eShuffle;
  out.subgroups = out.subgroups && (v11.subgroupSupportedOperations & wanted) == wanted;
  out.timestamp_nanoseconds = limits.timestampPeriod;
}

void apply_environment(Capabilities& out) {
  for (const auto& name : list_variable("TORCH_EXT_DISABLE")) {
    std::string known;
    bool found = false;
    for (const auto& [candidate, member] : kOptionalCapabilities) {
      known += std::string(" ") + candidate;
      if (name != candidate) continue;
      out.*member = false;
      found = true;
    }
    if (!found) {
      throw std::runtime_error("TORCH_EXT_DISABLE has '" + name + "'. It takes:" + known);
    }
  }
  if (!out.float_controls) {
    out.keeps_special_float32 = out.keeps_special_float64 = out.rounds_float32_to_even = false;
    out.float16 = false;
  }
  out.cooperative_matrix = out.cooperative_matrix && out.float16 && out.subgroups;
  out.bfloat16_matrix = out.bfloat16_matrix && out.cooperative_matrix;
  out.matrix_layout = out.matrix_layout && out.cooperative_matrix;
  out.max_range = out.device_address ? kMaxOffset : std::min(out.max_range, kMaxOffset);
  for (const auto& text : list_variable("TORCH_EXT_MAX_RANGE")) {
    out.max_range = std::clamp(parse_count(text, "TORCH_EXT_MAX_RANGE"), kMinRange, out.max_range);
  }
  for (const auto& text : list_variable("TORCH_EXT_MAX_COST")) {
    out.max_cost = std::max(parse_count(text, "TORCH_EXT_MAX_COST"), kMinRange);
  }
}

}  // namespace

std::optional<uint64_t> memory_budget(VkPhysicalDevice device, const Capabilities& has) {
  if (!has_extension(device, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME)) return std::nullopt;
  using Budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT;
  const auto chain = vk::PhysicalDevice(device)
                         .getMemoryProperties2<vk::PhysicalDeviceMemoryProperties2, Budget>();
  const uint32_t heap = chain.get().memoryProperties.memoryTypes[has.memory_types[0]].heapIndex;
  const uint64_t budget = chain.get<Budget>().heapBudget[heap];
  return budget - std::min<uint64_t>(chain.get<Budget>().heapUsage[heap], budget);
}

bool has_extension(VkPhysicalDevice device, const char* name) {
  const auto all = vk::PhysicalDevice(device).enumerateDeviceExtensionProperties();
  return std::any_of(all.begin(), all.end(), [&](const auto& extension) {
    return std::string_view(extension.extensionName.data()) == name;
  });
}

Capabilities query_capabilities(VkPhysicalDevice device) {
  const auto properties = vk::PhysicalDevice(device).getProperties();
  Capabilities out{.name = properties.deviceName.data(),
                   .type = static_cast<VkPhysicalDeviceType>(properties.deviceType),
                   .api_version = properties.apiVersion,
                   .driver_version = properties.driverVersion};
  if (out.api_version < VK_API_VERSION_1_2) {
    out.missing = "Vulkan 1.2";
    return out;
  }
  read_features(device, out);
  read_properties(device, out);
  read_tensor_cores(device, out);
  choose_queues(device, out);
  choose_memory(device, out);
  // RenderDoc compares all mapped memory at each submission, and cannot show the host's copies.
  if (under_renderdoc()) out.host_visible = false;
  apply_environment(out);
  return out;
}

}  // namespace torch_ext::vulkan
