#include "csrc/kernels/product_plan.h"

namespace torch_ext::kernels {
namespace {

void size_tile(ProductPlan& plan, bool cooperative) {
  constexpr int64_t kShortestSide = 64;
  const int64_t longest = plan.element > 4 ? kShortestSide : plan.tuning.staged_tile;
  plan.height = covering(count_of(plan.shape.rows), kShortestSide,
                         cooperative ? plan.tuning.matrix_rows : longest);
  plan.width = covering(count_of(plan.shape.columns), kShortestSide, longest);
  // A long depth fills the device by being split, which keeps the tiles large.
  if (plan.depth >= 4 * plan.tuning.split_depth) return;
  for (int64_t* side : {&plan.height, &plan.width}) {
    if (plan.tiles() < plan.groups_wanted) *side = kShortestSide;
  }
}

// Sets the tile's depth, and gives the number of tiles that fit in shared memory.
int64_t size_stages(ProductPlan& plan, bool cooperative, int64_t run) {
  const int64_t held = cooperative ? 2 : static_cast<int64_t>(c10::elementSize(plan.kernel.part));
  const int64_t sides = plan.height + plan.width;
  const auto stage_bytes = [&] {
    return held * (cooperative ? sides * (plan.step + 2 * run) : (sides + 8) * plan.step);
  };
  const int64_t room = plan.has.max_shared_bytes;
  const int64_t shortest = cooperative ? plan.has.matrix_shape.k : run;
  plan.step = std::max(plan.tuning.staged_depth / held, shortest);
  while (stage_bytes() > room && plan.step > shortest) plan.step /= 2;
  TORCH_CHECK(stage_bytes() <= room, "The product's tile does not fit in shared memory");
  return std::min(room / stage_bytes(), std::min<int64_t>(plan.tuning.stages, 2));
}

// The addend must lie in words as the result does, or be the same for all columns.
void size_packet(ProductPlan& plan, int64_t limit) {
  ProductShape& shape = plan.shape;
  const bool varies = std::ranges::any_of(
      shape.columns, [](const ProductAxis& axis) { return axis.strides[kAddend] != 0; });
  plan.packet = shape.word_run(kResult, shape.columns, limit);
  if (varies) plan.packet = shape.word_run(kAddend, shape.columns, plan.packet);
  shape.operands[kResult].packet_stride = shape.operands[kResult].size();
  shape.operands[kAddend].packet_stride = varies ? shape.operands[kAddend].size() : 0;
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
  size_tile(plan, matrix_type != 0);
  const int64_t run = std::min<int64_t>(16 / plan.element, 8);
  const int64_t stages = size_stages(plan, matrix_type != 0, run);
  size_packet(plan, matrix_type != 0 ? run : std::min<int64_t>(run, 4));
  plan.set({{"ROWS", plan.height},
            {"COLUMNS", plan.width},
            {"TILE_DEPTH", plan.step},
            {"STAGES", stages},
            {"COOPERATIVE", matrix_type}});
  const auto stage = [&](int operand, const ProductAxes& side, const char* direction,
                         const char* word) {
    const bool deep = shape.lies_along_depth(operand, side);
    const int64_t elements = shape.word_run(operand, deep ? shape.depth : side, run);
    plan.set({{direction, deep ? 1 : 0}, {word, elements * plan.element}});
  };
  stage(kLeft, shape.rows, "LEFT_ALONG_DEPTH", "LEFT_WORD");
  stage(kRight, shape.columns, "RIGHT_ALONG_DEPTH", "RIGHT_WORD");
  shape.depth.insert(shape.depth.begin(), ProductAxis());
}

}  // namespace torch_ext::kernels
