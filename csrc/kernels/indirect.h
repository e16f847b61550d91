// The indirect engine: copies in which the data decides where an element comes from or goes to.
#pragma once

#include "csrc/kernels/loop.h"
#include "csrc/kernels/variant.h"

namespace torch_ext::kernels {

// Copies operand 1 to operand 0. The one of them with a reach is displaced by up to that many
// bytes, which the function computes from the remaining inputs.
void copy_indirect(const Function& function, Loop loop, int displaced);

// Narrows the operand's reach to each part of it in turn that one launch can address.
void for_each_window(Loop& loop, int displaced,
                     c10::function_ref<void(int64_t start, int64_t size)> visit);

}  // namespace torch_ext::kernels
