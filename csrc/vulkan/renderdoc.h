// RenderDoc, which sits between us and the driver as a layer of the instance.
#pragma once

#include <vulkan/vulkan_core.h>

#include <string>

namespace torch_ext::vulkan {

// Whether the instance has the layer. Call it only once the instance has been created.
bool under_renderdoc();

bool is_capturing();

// Attaches RenderDoc if there is still time, and otherwise throws with advice. RenderDoc derives
// the file's name from `prefix`.
void begin_capture(const std::string& prefix);
// Gives the path of the file.
std::string end_capture();

// Shows the object under this name in captures.
void name_object(VkDevice device, VkObjectType type, void* handle, const std::string& name);

}  // namespace torch_ext::vulkan
