#include "csrc/kernels/rows.h"

#include <ATen/ceil_div.h>

#include <bit>
#include <numeric>

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/order.h"
#include "csrc/kernels/tuning.h"

namespace torch_ext::kernels {
namespace {

// How one launch shares out each row.
struct Plan {
  int64_t packet = 1;
  int64_t held = 1;  // Packets in one stretch.
  int64_t team = 1;
  int64_t stretches = 1;  // For each member.
  bool resident = false;
};

bool is_data(const Operand& operand) {
  return operand.role == Role::Data;
}

// Whether neighbouring rows lie closer together than a row's own elements.
bool rows_interleave(const Loop& loop) {
  const auto& strides = loop.operands[loop.outputs].strides;
  return loop.count(loop.inner, loop.rank()) > 1 && strides[loop.inner] != 0 &&
         std::abs(strides[loop.inner]) < std::abs(strides[0]);
}

Plan plan_for(const Loop& loop, const Tuning& tuning) {
  const int64_t length = loop.count(0, loop.inner);
  // Small inputs share the shortest shader.
  const int64_t run = loop.numel() < tuning.packet_threshold / tuning.row_run ? 1 : tuning.row_run;
  Plan plan;
  if (!rows_interleave(loop)) {
    const int64_t widest = tuning.packet_bytes / loop.operands[loop.outputs].size();
    plan.packet = std::gcd(loop.sizes[0], std::clamp<int64_t>(widest, 1, run));
    const auto wanted = std::bit_ceil<uint64_t>(at::ceil_div(length, tuning.row_run));
    plan.team = std::min<int64_t>({static_cast<int64_t>(wanted), tuning.row_team,
                                   std::bit_floor(loop.device->capabilities().max_workgroup)});
  }
  plan.held = run / plan.packet;
  plan.stretches = at::ceil_div(length, plan.team * run);
  plan.resident = run > 1 && plan.stretches == 1;
  return plan;
}

// Otherwise the rows are too long, or too few to keep the device busy.
bool suits_one_launch(const Loop& loop, const Plan& plan, const Tuning& tuning) {
  const bool reachable = std::ranges::all_of(loop.operands, [&](const Operand& operand) {
    if (operand.source != Source::Memory) return true;
    const auto [begin, end] = loop.extent(operand, 0, loop.inner);
    return end - begin <= max_unsplit_bytes(*loop.device);
  });
  constexpr int64_t kIdleShare = 4;
  const int64_t invocations = loop.count(loop.inner, loop.rank()) * plan.team;
  return reachable && plan.stretches <= tuning.max_run &&
         (plan.stretches <= tuning.row_stretches || invocations * kIdleShare >= tuning.invocations);
}

void launch_once(const RowFunction& function, ScalarType compute, Loop loop, const Plan& plan,
                 const Tuning& tuning) {
  std::vector<c10::DataPtr> copies;
  snapshot_overlaps(loop, /*in_place_is_safe=*/true, copies);
  loop.take_packets(0, plan.packet);
  const int team_shift = std::countr_zero(static_cast<uint64_t>(plan.team));
  const std::array arguments{static_cast<uint32_t>(loop.count(0, loop.inner)),
                             static_cast<uint32_t>(team_shift)};
  const auto data =
      std::count_if(loop.operands.begin() + loop.outputs, loop.operands.end(), is_data);
  launch({.engine = "rows",
          .function = function.function,
          .compute = compute,
          .options = {{team_option(plan.team, *loop.device),
                       {"HELD", plan.held},
                       {"RESIDENT", plan.resident ? 1 : 0},
                       {"DATA", data},
                       {"SUMMARY", function.summary}}},
          .arguments = arguments,
          .team_shift = team_shift,
          .workgroup = static_cast<int>(std::max(plan.team, tuning.row_workgroup)),
          .part = compute,
          .parts = function.parts},
         loop);
}

// Gives the operands that hold the summaries, which `memory` keeps alive.
c10::SmallVector<Operand, 3> summarize(const RowFunction& function, ScalarType compute, Loop loop,
                                       std::vector<c10::DataPtr>& memory) {
  c10::SmallVector<Operand, 3> summary;
  for (int s = 0; s < function.summary; ++s) {
    summary.push_back(
        temporary(loop, compute, [&](int d) { return d >= loop.inner; }, memory.emplace_back()));
  }
  loop.operands.insert(loop.operands.begin(), summary.begin(), summary.end());
  loop.outputs += function.summary;
  reduce({function.function, compute, compute, function.parts}, std::move(loop));
  return summary;
}

void fold_then_map(const RowFunction& function, ScalarType compute, const Loop& loop) {
  Loop folding = loop;
  folding.operands.erase(folding.operands.begin());
  --folding.outputs;
  std::vector<c10::DataPtr> memory;
  Loop mapping{loop.device, loop.sizes, {loop.operands[0]}};
  mapping.operands.append(summarize(function, compute, std::move(folding), memory));
  std::copy_if(loop.operands.begin() + loop.outputs, loop.operands.end(),
               std::back_inserter(mapping.operands), is_data);
  sort_and_merge(mapping, 0, mapping.rank(), 0);
  elementwise(function.function, compute, std::move(mapping));
}

}  // namespace

void map_rows(const RowFunction& function, ScalarType compute, Loop loop) {
  if (loop.numel() == 0) return;
  const Tuning& tuning = tuning_of(*loop.device);
  const Plan plan = plan_for(loop, tuning);
  if (!suits_one_launch(loop, plan, tuning)) return fold_then_map(function, compute, loop);
  launch_once(function, compute, std::move(loop), plan, tuning);
}

void fold_rows(const RowFunction& function, ScalarType compute, Loop loop) {
  std::vector<c10::DataPtr> memory;
  summarize(function, compute, std::move(loop), memory);
}

}  // namespace torch_ext::kernels
