// Finds and enables cooperative matrices, as far as the Vulkan headers and glslang know them.
#pragma once

#include <vector>

#include "csrc/vulkan/capabilities.h"

namespace torch_ext::vulkan {

// Clears `cooperative_matrix` unless the device has a usable shape.
void read_tensor_cores(VkPhysicalDevice device, Capabilities& out);

// Appends the extensions, and gives the chain of features for the device's creation.
void* enable_tensor_cores(const Capabilities& has, std::vector<const char*>& extensions);

}  // namespace torch_ext::vulkan
