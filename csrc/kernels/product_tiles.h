// Chooses a strategy and tiles for a product, and launches them. The loop's inner dimensions are
// the depth.
#pragma once

#include "csrc/kernels/product_shape.h"
#include "csrc/kernels/reduce.h"

namespace torch_ext::kernels {

Fold product_fold(ScalarType dtype);

// The depth beyond which the product should be split, to fill the device and keep loops short.
int64_t best_depth(const Loop& loop, const Padding& padding);

// With `writes_parts`, the result takes the bare sums.
void launch_tiles(const Loop& loop, const Padding& padding, bool writes_parts);

}  // namespace torch_ext::kernels
