#include <numeric>

#include "csrc/kernels/product_plan.h"

namespace torch_ext::kernels {
namespace {

constexpr int64_t kUnfencedRows = 8;

// The options of shaders/product_direct.comp, which describes them.
struct Direct {
  int64_t columns = 1;
  int64_t left_run = 1;
  int64_t right_run = 1;
  int64_t per_row = 0;
  int64_t per_step = 1;
  int64_t fenced_rows = 0;
  bool left_varies = false;
  bool deep = false;
};

void set_options(ProductPlan& plan, const Direct& direct) {
  const ProductAxis& step = plan.shape.depth[0];
  const int windowed = plan.shape.windowed;
  const bool moves = windowed != 0 && (step.strides[kPlace] != 0 || step.strides[windowed] < 0);
  plan.set({{"ROWS", plan.height},
            {"COLUMNS", direct.columns},
            {"STEP", plan.step},
            {"TEAM", plan.team},
            {"FENCED_ROWS", direct.fenced_rows},
            {"LEFT_VARIES", direct.left_varies ? 1 : 0},
            {"WINDOW_MOVES", moves ? 1 : 0},
            {"RAGGED", plan.tail > 0 ? 1 : 0},
            {"SLIDE", direct.per_row | direct.per_step << 2},
            {"LEFT_WORD", direct.left_run * plan.element},
            {"RIGHT_WORD", direct.right_run * plan.element},
            {"RIGHT_ALONG_DEPTH", direct.deep ? 1 : 0}});
}

bool has_teams(const ProductPlan& plan) {
  return plan.tuning.direct_team > 1;
}

// Elements of four bytes, as a count of this dtype's. Narrower ones take as many registers.
int64_t in_registers(const ProductPlan& plan, int64_t count) {
  return std::max<int64_t>(count * 4 / std::max<int64_t>(plan.element, 4), 1);
}

// Puts the longer side across the invocations. Gives whether the left operand has columns too.
bool orient(ProductPlan& plan) {
  ProductShape& shape = plan.shape;
  const int64_t rows = count_of(shape.rows), columns = count_of(shape.columns);
  const bool few = std::min(rows, columns) < plan.tuning.direct_rows / 2;
  if (few ? rows > columns : shape.windowed != 0 || shape.result_lies_along_rows())
    shape.transpose();
  const auto pitch = [&](const ProductAxes& axes) { return ProductShape::pitch(kRight, axes); };
  const bool along_batches =
      pitch(shape.batches) < std::min(pitch(shape.columns), pitch(shape.depth));
  const bool small =
      shape.rows.empty() || has_teams(plan) ? rows * columns <= 64 : std::max(rows, columns) < 4;
  const bool varies = !shape.batches.empty() && (small || (shape.rows.empty() && along_batches));
  if (varies) shape.flatten();
  return varies;
}

// Cuts the unrolled run off an axis of the depth, and puts it first.
void take_step(ProductPlan& plan, ProductAxis& axis, int64_t longest, bool may_leave_tail) {
  const int64_t limit = in_registers(plan, longest);
  ProductAxis step{limit, axis.strides};
  while (axis.size % step.size != 0) --step.size;
  if (may_leave_tail && axis.size > limit && 2 * step.size < limit) step.size = limit;
  plan.step = step.size;
  plan.tail = axis.size % step.size;
  axis.size /= step.size;
  for (int64_t& stride : axis.strides) stride *= step.size;
  plan.shape.depth.insert(plan.shape.depth.begin(), step);
}

void take_plain_step(ProductPlan& plan, int64_t longest) {
  ProductAxes& depth = plan.shape.depth;
  if (depth.empty()) depth.emplace_back();
  // A step that stays in one place of the window is checked once. Teams prefer memory's order.
  auto* still = std::ranges::find_if(depth, [&](const ProductAxis& axis) {
    return !has_teams(plan) && axis.strides[kPlace] == 0 && axis.size % longest == 0;
  });
  take_step(plan, still == depth.end() ? depth[0] : *still, longest, depth.size() == 1);
}

// Whether both axes walk the right operand the same way, one at most twice as fast as the other.
bool slide_together(const ProductAxis& column, const ProductAxis& tap) {
  const int64_t a = column.strides[kRight], b = tap.strides[kRight];
  return column.strides[kLeft] == 0 && b != 0 &&
         (a == std::abs(b) || a == 2 * std::abs(b) || 2 * a == std::abs(b)) &&
         column.strides[kPlace] * b == tap.strides[kPlace] * a;
}

// In a depthwise convolution, neighbouring results read mostly the same elements. Making such an
// axis the rows lets an invocation load those once.
bool take_sliding_step(ProductPlan& plan, Direct& direct) {
  ProductShape& shape = plan.shape;
  if (!shape.rows.empty() || shape.windowed == kLeft) return false;
  for (auto c = std::ssize(shape.columns) - 1; c > 0; --c) {
    const ProductAxis row = shape.columns[c];
    auto* tap = std::ranges::find_if(
        shape.depth, [&](const ProductAxis& axis) { return slide_together(row, axis); });
    if (tap == shape.depth.end()) continue;
    shape.columns.erase(shape.columns.begin() + c);
    shape.rows = {row};
    if (tap->strides[kRight] < 0) shape.reverse(*tap);
    const int64_t unit = std::min(row.strides[kRight], tap->strides[kRight]);
    direct.per_row = row.strides[kRight] / unit;
    direct.per_step = tap->strides[kRight] / unit;
    take_step(plan, *tap, plan.tuning.direct_step, false);
    for (const int part : {int{kRight}, kPlace}) shape.depth[0].strides[part] /= direct.per_step;
    plan.height = at::ceil_div(row.size, at::ceil_div(row.size, in_registers(plan, 8)));
    return true;
  }
  return false;
}

int64_t height_for(const ProductPlan& plan) {
  const int64_t rows = count_of(plan.shape.rows);
  const int64_t tallest = in_registers(plan, plan.tuning.direct_rows);
  // Without teams, the tallest tile only pays where its sums are long and few of its rows are idle.
  const bool wasteful = 8 * at::ceil_div(rows, tallest) * tallest > 9 * rows || plan.depth < 256;
  return covering(rows, 1, !has_teams(plan) && wasteful ? tallest / 2 : tallest);
}

void choose_words(const ProductPlan& plan, Direct& direct, bool left_is_uniform) {
  const ProductShape& shape = plan.shape;
  const int64_t run = std::clamp<int64_t>((has_teams(plan) ? 16 : 8) / plan.element, 1, 8);
  const auto depth_run = [&](int operand) {
    const bool in_words = plan.tail == 0 && direct.per_row == 0;
    return in_words ? shape.word_run(operand, shape.depth, std::gcd(run, plan.step)) : 1;
  };
  // Sliding holds twice the rows in registers, so its words are shorter.
  const int64_t side_run = direct.per_row == 0 ? run : std::min<int64_t>(run, 4);
  direct.right_run =
      direct.deep ? depth_run(kRight) : shape.word_run(kRight, shape.columns, side_run);
  if (direct.left_varies && !direct.deep) {
    direct.left_run = shape.word_run(kLeft, shape.columns, direct.right_run);
  } else if (!left_is_uniform) {
    direct.left_run = depth_run(kLeft);
  }
}

}  // namespace

void plan_little(ProductPlan& plan) {
  plan.shape.flatten();
  plan.shape.depth.insert(plan.shape.depth.begin(), ProductAxis());
  plan.width = plan.kernel.workgroup = 64;
  set_options(plan, {.left_varies = true});
}

void plan_direct(ProductPlan& plan) {
  const Tuning& tuning = plan.tuning;
  int& workgroup = plan.kernel.workgroup;
  Direct direct{.left_varies = orient(plan)};
  direct.deep = plan.shape.lies_along_depth(kRight, plan.shape.columns);
  const bool slides = take_sliding_step(plan, direct);
  if (!slides && count_of(plan.shape.rows) > kUnfencedRows)
    direct.fenced_rows = tuning.direct_fence;
  // Fenced rows need more independent sums. A shorter step makes room for them.
  const int64_t widening = direct.fenced_rows > 0 && tuning.direct_step > 1 ? 2 : 1;
  if (!slides) {
    take_plain_step(plan, tuning.direct_step / widening);
    plan.height = height_for(plan);
  }
  // Without teams, a workgroup is one subgroup, whose loads of the left operand are uniform.
  const bool uniform = !has_teams(plan) && !direct.left_varies;
  workgroup =
      static_cast<int>(has_teams(plan) ? std::min<int64_t>(tuning.workgroup, plan.has.max_workgroup)
                                       : plan.has.subgroup_size);
  plan.groups_wanted = tuning.invocations / 2 / workgroup;
  choose_words(plan, direct, uniform);

  const int64_t steps = plan.depth / plan.step;
  const int64_t widest_team =
      std::min<int64_t>(workgroup / (direct.deep ? 1 : 32), tuning.direct_team);
  plan.team = steps < 16 ? 1 : covering(steps / 4, 1, widest_team);
  const int64_t wanted =
      slides ? 1 : tuning.direct_columns * (plan.height == 1 && !direct.deep ? 2 : widening);
  direct.columns = std::max(wanted, direct.deep ? 1 : direct.right_run);
  const int64_t busy = at::ceil_div(count_of(plan.shape.columns), direct.columns) * plan.team;
  workgroup = static_cast<int>(covering(busy, std::min(workgroup, 64), workgroup));
  plan.width = direct.columns * workgroup / plan.team;
  // Behind many rows, the gathers of the right operand cost nothing.
  if (uniform && plan.shape.windowed == 0 && plan.height < tuning.direct_rows / 2) {
    const int64_t turns = std::min(kLittleArithmetic / (plan.height * plan.width * plan.depth),
                                   plan.tiles() / plan.groups_wanted);
    plan.kernel.lockstep_turns = static_cast<int>(covering(turns, 1, 64));
  }
  set_options(plan, direct);
}

}  // namespace torch_ext::kernels
