// Memory for pinned CPU tensors. It is the process's own, so a forked child can read it, and it is
// lent to a device when that first copies it.
#pragma once

#include <c10/core/Allocator.h>

#include <optional>

#include "csrc/vulkan/buffer.h"

namespace torch_ext::runtime {

c10::Allocator* pinned_allocator();

bool is_pinned(const void* data);

// The address by which the device can copy these bytes, if they are pinned and it can borrow them.
std::optional<vulkan::Address> pinned_address(vulkan::Device& device, const void* data);

}  // namespace torch_ext::runtime
