// From tensors to the launches that draw random numbers.
#pragma once

#include <ATen/MemoryOverlap.h>
#include <ATen/OpMathType.h>

#include "csrc/kernels/random.h"
#include "csrc/ops/dtypes.h"

namespace torch_ext::ops {

using OptionalGenerator = std::optional<at::Generator>;

// Over tensors of one shape, outputs first, followed by `constants`.
inline kernels::Loop sampling_loop(at::TensorList tensors,
                                   std::initializer_list<kernels::Operand> constants = {},
                                   int outputs = 1) {
  for (int k = 0; k < outputs; ++k) at::assert_no_internal_overlap(tensors[k]);
  kernels::Loop loop = kernels::loop_of(tensors, outputs);
  loop.operands.append(constants);
  return loop;
}

}  // namespace torch_ext::ops
