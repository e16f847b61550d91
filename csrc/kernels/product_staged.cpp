#include "csrc/kernels/product_plan.h"

namespace torch_ext::kernels {
namespace {

void size_tile(ProductPlan& plan) {
  constexpr int64_t kShortestSide = 64;
  const int64_t longest = plan.element > 4 ? kShortestSide : plan.tuning.staged_tile;
  plan.height = covering(count_of(plan.shape.rows), kShortestSide, longest);
  plan.width = covering(count_of(plan.shape.columns), kShortestSide, longest);
  // A long depth fills the device by being split, which keeps the tiles large.
  if (plan.depth >= 4 * plan.tuning.split_depth) return;
  for (int64_t* side : {&plan.height, &plan.width}) {
    if (plan.tiles() < plan.groups_wanted) *side = kShortestSide;
  }
}

// Sets the tile's depth, and gives the number of tiles that fit in shared memory.
int64_t size_stages(ProductPlan& plan, bool cooperative, int64_t run) {
  const auto [m, n, k] = plan.has.matrix_shape;
  const int64_t held = cooperative ? 2 : static_cast<int64_t>(c10::elementSize(plan.kernel.part));
  const int64_t sides = plan.height + plan.width;
  const auto stage_bytes = [&] {
    return held * (cooperative ? sides * (plan.step + 2 * run) : (sides + 8) * plan.step);
  };
  const int64_t leaving = cooperative ? plan.tuning.matrix_subgroups * m * n * 4 : 0;
  const int64_t room = plan.has.max_shared_bytes - leaving;
  const int64_t shortest = cooperative ? k : run;
  plan.step = std::max(plan.tuning.staged_depth / held, shortest);
  while (stage_bytes() > room && plan.step > shortest) plan.step /= 2;
  TORCH_CHECK(stage_bytes() <= room, "The product's tile does not fit in shared memory");
  return 2 * stage_bytes() <= room ? 2 : 1;
}

}  // namespace

void plan_staged(ProductPlan& plan) {
  ProductShape& shape = plan.shape;
  Kernel& kernel = plan.kernel;
  kernel.engine = "product_staged";
  plan.groups_wanted = plan.tuning.staged_groups;
  if (shape.result_lies_along_rows()) shape.transpose();
  const int matrix_type = kernel.compute == at::kHalf && plan.has.cooperative_matrix    ? 1
                          : kernel.compute == at::kBFloat16 && plan.has.bfloat16_matrix ? 2
                                                                                        : 0;
  kernel.workgroup = static_cast<int>(std::min<int64_t>(
      matrix_type != 0 ? plan.tuning.matrix_subgroups * plan.has.subgroup_size : 256,
      plan.has.max_workgroup));
  size_tile(plan);
  const int64_t run = std::min<int64_t>(16 / plan.element, 8);
  const int64_t stages = size_stages(plan, matrix_type != 0, run);
  plan.set({{"ROWS", plan.height},
            {"COLUMNS", plan.width},
            {"TILE_DEPTH", plan.step},
            {"STAGES", stages},
            {"COOPERATIVE", matrix_type}});
  const auto stage = [&](int operand, const ProductAxes& side, const char* direction,
                         const char* word) {
    const bool deep = shape.lies_along_depth(operand, side);
    const bool wide = shape.word_run(operand, deep ? shape.depth : side, run) == run;
    plan.set({{direction, deep ? 1 : 0}, {word, (wide ? run : 1) * plan.element}});
  };
  stage(kLeft, shape.rows, "LEFT_ALONG_DEPTH", "LEFT_WORD");
  stage(kRight, shape.columns, "RIGHT_ALONG_DEPTH", "RIGHT_WORD");
  shape.depth.insert(shape.depth.begin(), ProductAxis());
}

}  // namespace torch_ext::kernels
