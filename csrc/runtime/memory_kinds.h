// Chooses the kind of memory for a new tensor: what the user asks for, or else that of the inputs.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

#include "csrc/vulkan/buffer.h"

namespace torch_ext::runtime {

// The kind of the calling thread's new tensors. While it is set, inputs have no say.
std::optional<vulkan::Memory>& chosen_memory();

vulkan::Memory memory_of(const c10::Storage& storage);

// Operators' inputs are watched only while shared or host blocks exist, so others pay nothing.
void count_mapped_blocks(int change);

// Waits for the device. Gives a CPU tensor over the same bytes, which keeps them alive.
at::Tensor host_view(const at::Tensor& tensor);

}  // namespace torch_ext::runtime
