// The scan engine: each output element is the fold of the data up to and including its own.
#pragma once

#include "csrc/kernels/reduce.h"

namespace torch_ext::kernels {

// Scans along the loop's dimension 0. The first input must be data in memory.
void scan(const Fold& fold, Loop loop, Ends ends = {});

}  // namespace torch_ext::kernels
