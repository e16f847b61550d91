// What the losses share.
#pragma once

#include <ATen/core/Reduction.h>

#include "csrc/kernels/terms.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/memory.h"
#include "csrc/ops/structured.h"
#include "csrc/ops/tensors.h"

namespace torch_ext::ops {

// What a reduction divides the sum of `count` losses by.
inline double divisor_of(int64_t reduction, int64_t count) {
  return reduction == at::Reduction::Mean ? static_cast<double>(count) : 1;
}

inline double loss_of_nothing(int64_t reduction) {
  return reduction == at::Reduction::Mean ? NAN : 0;
}

}  // namespace torch_ext::ops
