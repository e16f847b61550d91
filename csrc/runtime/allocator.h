// PyTorch's allocator for device memory.
#pragma once

#include <c10/core/CachingDeviceAllocator.h>

#include "csrc/vulkan/device.h"

namespace torch_ext::runtime {

// Allocates on the calling thread's current device.
c10::DeviceAllocator* device_allocator();

c10::DataPtr allocate(vulkan::Device& device, size_t size);

}  // namespace torch_ext::runtime
