// The search engine: binary searches in rows of any length.
#pragma once

#include "csrc/kernels/loop.h"
#include "csrc/kernels/variant.h"

namespace torch_ext::kernels {

// Operand 0 = how many of a row's boundaries lie before operand 2, by the function's verdict.
// Operand 1 is the first of the row's `length` boundaries, which lie `stride` bytes apart.
// The output may overlap neither.
void search(const Function& function, ScalarType compute, Loop loop, int64_t length,
            int64_t stride);

}  // namespace torch_ext::kernels
