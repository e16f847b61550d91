// Copies of plain bytes between the host and a device, in stream order.
#pragma once

#include "csrc/vulkan/buffer.h"

namespace torch_ext::vulkan {

// Never waits for earlier work. `from` may change as soon as this returns.
void upload(Device& device, Address to, const void* from, uint64_t size);

// Waits for all earlier work.
void download(Device& device, void* to, Address from, uint64_t size);

}  // namespace torch_ext::vulkan
