// Copies of plain bytes between pageable host memory and a device, in stream order.
#pragma once

#include "csrc/vulkan/buffer.h"

namespace torch_ext::vulkan {

// Never waits for earlier work. `from` may change as soon as this returns.
void upload(Device& device, Address to, const void* from, uint64_t size);

// Makes the current stream's uploads visible to all streams, as CUDA's blocking copies are. It
// waits only if there is another stream.
void settle_upload(Device& device);

// Waits for all earlier work on the current stream.
void download(Device& device, void* to, Address from, uint64_t size);

}  // namespace torch_ext::vulkan
