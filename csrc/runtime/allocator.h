// PyTorch's allocator for device memory.
#pragma once

#include <c10/core/CachingDeviceAllocator.h>

#include "csrc/vulkan/buffer.h"
#include "csrc/vulkan/device.h"

namespace torch_ext::runtime {

// Allocates on the calling thread's current device.
c10::DeviceAllocator* device_allocator();

// For the current stream, and of the kind that memory_kinds.h chooses.
c10::DataPtr allocate(vulkan::Device& device, size_t size);
c10::DataPtr allocate(vulkan::Device& device, size_t size, vulkan::Memory memory);

// The share of the device's memory that its cache may hold. At 1, only the driver sets a limit.
double memory_fraction(const vulkan::Device& device);
void set_memory_fraction(const vulkan::Device& device, double fraction);

}  // namespace torch_ext::runtime
