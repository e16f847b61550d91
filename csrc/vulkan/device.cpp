#include "csrc/vulkan/device.h"

#include <array>
#include <atomic>
#include <mutex>
#include <stdexcept>

#include "csrc/vulkan/api.h"
#include "csrc/vulkan/instance.h"
#include "csrc/vulkan/stream_pool.h"
#include "csrc/vulkan/tensor_cores.h"

namespace torch_ext::vulkan {
namespace {

std::array<std::atomic<Device*>, kMaxDevices> open_devices;

vk::Device create(const Adapter& adapter) {
  const Capabilities& has = adapter.capabilities;
  vk::StructureChain<vk::DeviceCreateInfo, vk::PhysicalDeviceFeatures2,
                     vk::PhysicalDeviceVulkan11Features, vk::PhysicalDeviceVulkan12Features,
                     vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT,
                     vk::PhysicalDeviceSubgroupSizeControlFeatures>
      chain;
  chain.get<vk::PhysicalDeviceFeatures2>()
      .features.setShaderInt64(true)
      .setShaderInt16(has.float16)
      .setShaderFloat64(has.float64);
  chain.get<vk::PhysicalDeviceVulkan11Features>().setStorageBuffer16BitAccess(true);
  chain.get<vk::PhysicalDeviceVulkan12Features>()
      .setStorageBuffer8BitAccess(true)
      .setTimelineSemaphore(true)
      .setUniformBufferStandardLayout(true)
      .setShaderFloat16(has.float16)
      .setVulkanMemoryModel(has.cooperative_matrix)
      .setVulkanMemoryModelDeviceScope(has.cooperative_matrix)
      .setBufferDeviceAddress(has.device_address);

  std::vector<const char*> extensions{VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME};
  if (has.float_atomics) {
    extensions.push_back(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME);
    chain.get<vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT>().setShaderBufferFloat32AtomicAdd(
        true);
  } else {
    chain.unlink<vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT>();
  }
  if (has.subgroups) {
    extensions.push_back(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
    chain.get<vk::PhysicalDeviceSubgroupSizeControlFeatures>()
        .setComputeFullSubgroups(true)
        .setPNext(enable_tensor_cores(has, extensions));
  } else {
    chain.unlink<vk::PhysicalDeviceSubgroupSizeControlFeatures>();
  }
  if (has.debug_variables) {
    extensions.push_back(VK_KHR_SHADER_NON_SEMANTIC_INFO_EXTENSION_NAME);
  }
  if (has.host_import) extensions.push_back(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
  // A device that offers this one, as MoltenVK's does, requires it.
  const char* portability = "VK_KHR_portability_subset";
  if (has_extension(adapter.handle, portability)) extensions.push_back(portability);

  std::vector<float> priorities(has.queues, 0);
  priorities.back() = 1;
  const auto queue =
      vk::DeviceQueueCreateInfo{.queueFamilyIndex = has.queue_family}.setQueuePriorities(
          priorities);
  chain.get().setQueueCreateInfos(queue).setPEnabledExtensionNames(extensions);
  return vk::PhysicalDevice(adapter.handle).createDevice(chain.get());
}

}  // namespace

Device::Device(int index, const Adapter& adapter)
    : index_(index),
      capabilities_(adapter.capabilities),
      handle_(create(adapter)),
      streams_(new StreamPool(*this)) {}

Stream& Device::stream() const {
  return streams_->get(StreamPool::current(index_));
}

void Device::lose(const std::string& reason) {
  auto message = std::make_unique<const std::string>(
      "The device " + capabilities_.name + " was lost (" + reason +
      "). Its tensors are gone, and this process cannot use it again.");
  const std::string* none = nullptr;
  if (loss_.compare_exchange_strong(none, message.get())) std::ignore = message.release();
}

void Device::throw_if_lost() const {
  if (is_lost()) throw std::runtime_error(*loss_);
}

int Device::count() {
  return std::min(static_cast<int>(instance().visible.size()), kMaxDevices);
}

bool Device::is_open(int index) {
  return index >= 0 && index < kMaxDevices && open_devices[index] != nullptr;
}

Device& Device::get(int index) {
  if (in_forked_child()) {
    throw std::runtime_error(
        "A Vulkan device cannot be used in a forked child. Start the child with 'spawn'.");
  }
  if (is_open(index)) return *open_devices[index];
  if (count() == 0) throw std::runtime_error(instance().problem);
  if (index < 0 || index >= count()) {
    throw std::runtime_error("Invalid device index " + std::to_string(index) + ": there are " +
                             std::to_string(count()) + " devices.");
  }
  static std::mutex opening;
  const std::scoped_lock lock(opening);
  if (!is_open(index)) open_devices[index] = new Device(index, instance().visible[index]);
  return *open_devices[index];
}

void Device::finish_all() {
  if (in_forked_child()) return;
  for (Device* device : open_devices) {
    if (device != nullptr) device->streams().finish();
  }
}

void Device::drain_all() {
  if (in_forked_child()) return;
  for (Device* device : open_devices) {
    if (device != nullptr) device->streams().drain();
  }
}

}  // namespace torch_ext::vulkan
