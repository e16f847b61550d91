// Ties PyTorch's notion of a device to the Vulkan layer's.
#pragma once

#include <c10/core/Device.h>
#include <c10/core/Stream.h>

#include "csrc/vulkan/buffer.h"
#include "csrc/vulkan/device.h"

namespace torch_ext::runtime {

inline constexpr c10::DeviceType kDeviceType = c10::DeviceType::PrivateUse1;

c10::DeviceIndex current_device();
void set_current_device(c10::DeviceIndex index);

// A negative index means the calling thread's current device.
inline vulkan::Device& device_at(c10::DeviceIndex index) {
  return vulkan::Device::get(index < 0 ? current_device() : index);
}

vulkan::Stream& stream_of(const c10::Stream& stream);

inline vulkan::Address address_of(const void* data) {
  return reinterpret_cast<vulkan::Address>(data);
}

}  // namespace torch_ext::runtime
