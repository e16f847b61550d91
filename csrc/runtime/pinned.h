// Memory for pinned CPU tensors. Every transfer has finished with the host's bytes when it
// returns, so this is plain host memory whose addresses are remembered.
#pragma once

#include <c10/core/Allocator.h>

namespace torch_ext::runtime {

c10::Allocator* pinned_allocator();

bool is_pinned(const void* data);

}  // namespace torch_ext::runtime
