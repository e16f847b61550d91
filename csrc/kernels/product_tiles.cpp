#include "csrc/kernels/product_tiles.h"

#include "csrc/kernels/product_plan.h"
#include "csrc/kernels/reciprocal.h"

namespace torch_ext::kernels {
namespace {

ProductPlan plan_for(const Loop& loop, const Padding& padding, bool writes_parts) {
  ProductPlan plan{
      {loop, padding},
      loop.device->capabilities(),
      tuning_of(*loop.device),
      pass_kernel("product_direct", product_fold(loop.operands[kLeft].dtype), false, writes_parts)};
  const int64_t shorter = std::min(count_of(plan.shape.rows), count_of(plan.shape.columns));
  if (loop.numel() < kLittleArithmetic && plan.depth <= plan.tuning.split_depth) {
    plan_little(plan);
  } else if (shorter > plan.tuning.staged_rows) {
    plan_staged(plan);
  } else {
    plan_direct(plan);
  }
  return plan;
}

// Packs the ENGINE_ARGUMENTS of shaders/lib/product.glsl.
void launch_plan(ProductPlan& plan, vulkan::Device& device) {
  const ProductShape& shape = plan.shape;
  c10::SmallVector<uint32_t, 96> arguments;
  const auto append = [&](c10::ArrayRef<int64_t> values) {
    arguments.append(values.begin(), values.end());
  };
  const auto append_axes = [&](c10::ArrayRef<ProductAxis> axes) {
    const ProductAxis none;
    for (const ProductAxis& axis : axes.empty() ? c10::ArrayRef(none) : axes) {
      append({axis.size, reciprocal_of(axis.size)});
      append(axis.strides);
    }
    return std::max<int64_t>(std::ssize(axes), 1);
  };
  append({count_of(shape.depth) / shape.depth[0].size, plan.tail, count_of(shape.rows),
          count_of(shape.columns), plan.tuning.product_band});
  append(shape.start);
  append({shape.place_mirror, shape.place_guards});
  append_axes(shape.depth[0]);
  int64_t ranks = append_axes(c10::ArrayRef<ProductAxis>(shape.depth).slice(1));
  ranks |= append_axes(shape.rows) << 4;
  ranks |= append_axes(shape.columns) << 8;
  ranks |= append_axes(shape.batches) << 12;

  plan.set({{"RANKS", ranks}, {"WINDOWED", shape.windowed}, {"ELEMENT_SIZE", plan.element}});
  Kernel kernel = plan.kernel;
  kernel.arguments = arguments;
  kernel.team_shift = std::countr_zero(static_cast<unsigned>(kernel.workgroup));
  kernel.arithmetic = plan.height * plan.width * plan.depth;
  launch_items(kernel, device, plan.tiles(), shape.operands, 1, plan.packet);
}

void launch_pieces(const Loop& loop, const Padding& padding, bool writes_parts, int64_t most) {
  const auto max_range = static_cast<int64_t>(loop.device->capabilities().max_range);
  for_each_piece(loop, loop.inner, loop.rank(), max_range, most, [&](const Loop& piece) {
    ProductPlan plan = plan_for(piece, padding, writes_parts);
    if (plan.shape.place_bits <= 32) return launch_plan(plan, *piece.device);
    const int64_t results = piece.count(piece.inner, piece.rank());
    TORCH_CHECK(results > 1, "A padded convolution's window must span fewer than 2^29 elements");
    launch_pieces(piece, padding, writes_parts, results / 2);
  });
}

}  // namespace

Fold product_fold(ScalarType dtype) {
  return {{"products", "product"}, dtype, value_dtype(dtype)};
}

int64_t best_depth(const Loop& loop, const Padding& padding) {
  const ProductPlan plan = plan_for(loop, padding, false);
  const int64_t filling = std::min(plan.groups_wanted / plan.tiles(),
                                   plan.depth / (plan.tuning.split_depth * plan.team));
  const int64_t needed = at::ceil_div(plan.depth, plan.tuning.max_steps * plan.step * plan.team);
  return at::ceil_div(plan.depth, std::max(filling, needed));
}

void launch_tiles(const Loop& loop, const Padding& padding, bool writes_parts) {
  // Even the emptiest tiles for so many stay within the invocations of one launch.
  constexpr int64_t kMaxResults = int64_t{1} << 27;
  launch_pieces(loop, padding, writes_parts, kMaxResults);
}

}  // namespace torch_ext::kernels
