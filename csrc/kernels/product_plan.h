// What a strategy decides about one launch of a product.
#pragma once

#include <ATen/ceil_div.h>

#include <bit>

#include "csrc/kernels/launch.h"
#include "csrc/kernels/product_shape.h"
#include "csrc/kernels/tuning.h"

namespace torch_ext::kernels {

// In multiply-adds. Less is not worth a shader for each layout, or a workgroup's start in lockstep.
inline constexpr int64_t kLittleArithmetic = int64_t{1} << 16;

// The power of two that covers `size`, within these bounds.
inline int64_t covering(int64_t size, int64_t low, int64_t high) {
  return std::clamp(static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(size))), low,
                    std::max(low, high));
}

struct ProductPlan {
  int64_t tiles() const {
    return at::ceil_div(count_of(shape.rows), height) *
           at::ceil_div(count_of(shape.columns), width) * count_of(shape.batches);
  }

  void set(std::initializer_list<Option> more) {
    auto next = std::ranges::find(kernel.options, nullptr, &Option::name) - kernel.options.begin();
    for (const Option& option : more) kernel.options.at(next++) = option;
  }

  ProductShape shape;  // A strategy puts the axis of its unrolled step first in the depth.
  const vulkan::Capabilities& has;
  const Tuning& tuning;
  Kernel kernel;
  int64_t element = shape.operands[kLeft].size();
  int64_t depth = count_of(shape.depth);
  int64_t height = 1;  // Of a workgroup's tile.
  int64_t width = 1;
  int64_t step = 1;  // The depth of one trip through the shader's loop.
  int64_t tail = 0;  // The depth that is left after the last whole step.
  int64_t team = 1;
  int64_t packet = 1;  // Neighbouring columns of the result that are stored together.
  int64_t groups_wanted = 1;
};

// For shaders/product_direct.comp. The first takes one invocation for each result.
void plan_little(ProductPlan& plan);
void plan_direct(ProductPlan& plan);

// For shaders/product_staged.comp.
void plan_staged(ProductPlan& plan);

}  // namespace torch_ext::kernels
