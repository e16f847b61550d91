// The list engine: one function over many tensors, in a few launches.
#pragma once

#include <vector>

#include "csrc/kernels/reduce.h"

namespace torch_ext::kernels {

// Over the elements of the first tensor, in one dimension if all are dense and laid out alike. The
// others have its shape, or else one element, which may be on the CPU.
Loop list_loop(at::TensorList tensors, int outputs = 1);

// What elementwise() does to each loop in turn. The loops must be on one device. An output with the
// role Side is one that they share, and that the function stores to by itself.
void elementwise_each(const Function& function, ScalarType compute, std::vector<Loop> loops);

// What reduce() does to each loop. A loop has one dimension, which it folds, and one data input in
// memory, its second operand. The state has one part, and no output overlaps another operand.
void reduce_each(const Fold& fold, std::vector<Loop> loops);

}  // namespace torch_ext::kernels
