// The process's Vulkan instance, and the physical devices that the user may see.
#pragma once

#include <string>
#include <vector>

#include "csrc/vulkan/capabilities.h"

namespace torch_ext::vulkan {

struct Adapter {
  VkPhysicalDevice handle;
  Capabilities capabilities;
};

struct Instance {
  VkInstance handle = VK_NULL_HANDLE;
  std::vector<Adapter> all;      // In the order that TORCH_EXT_VISIBLE_DEVICES counts them.
  std::vector<Adapter> visible;  // By device index.
  std::string problem;           // Why nothing is visible, and what to do about it.
};

// Made on first use and never destroyed: drivers may unload before static destructors run.
const Instance& instance();

// Whether instance() has been called.
bool has_instance();

// True in a child that was forked after the instance was made. The driver's threads are gone there.
bool in_forked_child();

}  // namespace torch_ext::vulkan
