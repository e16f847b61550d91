#include "csrc/kernels/attention_plan.h"

#include <ATen/ceil_div.h>

#include <optional>

#include "csrc/kernels/matrix_layout.h"
#include "csrc/kernels/tuning.h"

namespace torch_ext::kernels {
namespace {

using enum AttentionPass;

// Up to so many own rows, as in decoding, a pass only waits for memory.
constexpr int64_t kFewRows = 8;
constexpr int64_t kRegistersForSums = 64;

// A second row shares each load, and pays while the rows and their sums are few.
std::optional<AttentionPlan> plan_lanes(const vulkan::Device& device, AttentionPass pass,
                                        int64_t own_rows, int64_t depth) {
  if (depth > tuning_of(device).attention_lane_depth) return {};
  const int64_t lanes = device.capabilities().subgroup_size;
  const int64_t rows = pass == Forward && own_rows > lanes && depth <= 64 ? 2 : 1;
  return {{"attention_lanes", lanes, 1, rows, 4, at::round_up<int64_t>(depth, 8)}};
}

// A subgroup takes two rows of matrices where its registers hold them, which halves its loads of
// the streamed rows.
std::optional<AttentionPlan> plan_matrices(vulkan::Device& device, AttentionPass pass,
                                           c10::ScalarType dtype, int64_t depth) {
  constexpr int64_t kFewestColumns = 8;
  const vulkan::Capabilities& has = device.capabilities();
  const Tuning& tuning = tuning_of(device);
  const bool supported = (dtype == c10::kHalf && has.cooperative_matrix) ||
                         (dtype == c10::kBFloat16 && has.bfloat16_matrix);
  if (!supported || depth > (pass == Forward ? 256 : 128)) return {};
  const int64_t cooperative = dtype == c10::kHalf ? 1 : 2;
  const int64_t lanes = has.subgroup_size;
  const auto [m, n, k] = has.matrix_shape;
  const int64_t side = std::max(n, k);
  const int64_t down = pass == Forward && 2 * m * depth <= tuning.attention_sums * lanes ? 2 : 1;
  const int64_t subgroup_rows = down * m;
  const auto plan_with = [&](int64_t team, int64_t step,
                             int64_t run) -> std::optional<AttentionPlan> {
    const AttentionPlan plan{.engine = "attention_matrices",
                             .workgroup = tuning.attention_subgroups * lanes,
                             .team = team,
                             .rows = subgroup_rows * team / lanes,
                             .columns = step / team,
                             .width = at::round_up(depth, side),
                             .cooperative = cooperative,
                             .matrix_run = run};
    const int64_t exchanged = run != 0 ? kFewestColumns * team : step;
    const int64_t shared_bytes =
        plan.block() * (4 * exchanged + 16) + 2 * step * (2 * plan.width + 16);
    const bool fits = plan.workgroup <= has.max_workgroup && shared_bytes <= has.max_shared_bytes;
    return fits && plan.columns >= kFewestColumns ? std::optional(plan) : std::nullopt;
  };
  const int64_t wanted = pass == Forward ? tuning.attention_step : tuning.attention_back_step;
  if (const auto layout = matrix_layout(device, cooperative)) {
    const int64_t shortest = kFewestColumns * layout->team;
    for (int64_t step = std::max(wanted, shortest); step >= shortest; step /= 2) {
      if (const auto plan = plan_with(layout->team, step, layout->run)) return plan;
    }
  }
  return plan_with(std::max(lanes / subgroup_rows, 2 / down), 2 * side, 0);
}

AttentionPlan plan_tiles(const vulkan::Capabilities& has, AttentionPass pass, c10::ScalarType dtype,
                         int64_t own_rows, int64_t depth) {
  constexpr int64_t kMaxWidth = 256;
  const int64_t words = dtype == c10::kDouble ? 2 : 1;
  const auto fits = [&](const AttentionPlan& plan) {
    const int64_t quads =
        plan.block() * plan.step() / 4 + plan.workgroup / plan.team + (plan.step() + 1) * plan.team;
    return 16 * words * quads <= has.max_shared_bytes;
  };
  AttentionPlan plan{"attention_tiles", 64, 16, own_rows > 4 ? 2 : 1, 4};
  if (own_rows > kFewRows || !fits(plan)) plan = {plan.engine, 128, 8, 4, pass == Forward ? 8 : 4};
  plan.width = at::round_up(at::ceil_div(depth, at::ceil_div(depth, kMaxWidth)), 4 * plan.team);
  const int64_t sums = (pass == KeyGradients ? 2 : 1) * words * plan.width / plan.team;
  while (plan.rows > 1 && plan.rows * sums > kRegistersForSums) plan.rows /= 2;
  if (!fits(plan)) plan.columns = 4;
  while (plan.rows > 1 && !fits(plan)) plan.rows /= 2;
  return plan;
}

}  // namespace

AttentionPlan plan_attention(vulkan::Device& device, AttentionPass pass, c10::ScalarType dtype,
                             int64_t own_rows, int64_t depth) {
  const vulkan::Capabilities& has = device.capabilities();
  auto plan = plan_lanes(device, pass, own_rows, depth);
  if (!plan && own_rows > kFewRows) plan = plan_matrices(device, pass, dtype, depth);
  return plan ? *plan : plan_tiles(has, pass, dtype, own_rows, depth);
}

}  // namespace torch_ext::kernels
