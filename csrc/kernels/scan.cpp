#include "csrc/kernels/scan.h"

#include <ATen/ceil_div.h>

#include <bit>

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/order.h"
#include "csrc/kernels/tuning.h"

namespace torch_ext::kernels {
namespace {

constexpr int64_t kMaxPacket = 16;
// With fewer lines side by side than this, a team must share each to read neighbouring data.
constexpr int64_t kFewLines = 32;
// Cutting lines into runs reads the data twice, which pays only if the device is this underused.
constexpr int64_t kIdleFactor = 8;

int64_t power_below(int64_t value) {
  return static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(value, 1)));
}

// A line is one stretch of dimension 0. Dimension 1, if there is one, is the densest of the others.
class Scan {
 public:
  Scan(const Fold& fold, const Loop& loop, Ends ends)
      : fold_(fold), loop_(loop), ends_(ends), tuning_(tuning_of(*loop.device)) {
    const Operand& data = loop.operands[loop.outputs];
    across_ = loop.rank() > 1 && loop.sizes[1] >= (tuning_.team > 1 ? kFewLines : 2) &&
              data.strides[1] != 0 && std::abs(data.strides[1]) < std::abs(data.strides[0]);
    if (loop.numel() >= tuning_.packet_threshold) {
      const int64_t bytes = across_ ? tuning_.packet_bytes : tuning_.scan_packet_bytes;
      const int64_t widest = std::max(data.size(), loop.operands[0].size());
      max_packet_ = power_below(std::min({bytes / widest, kMaxPacket, reachable(across_ ? 1 : 0)}));
    }
  }

  void run() {
    const int64_t run = run_length();
    if (loop_.sizes[0] <= run) return walk(loop_, /*carries=*/false);

    // Reduces each run, scans those totals, then walks each run from the total before it.
    Loop totals = totals_for(run);
    Loop runs = loop_;
    Loop rest = runs.split_dim(0, run);
    const int64_t whole_runs = runs.sizes[1];
    c10::SmallVector<Operand, 3> parts(totals.operands.begin(), totals.operands.end());
    for (Operand& part : parts) part.strides.insert(part.strides.begin(), 0);
    Loop reducing = runs;
    redirect_outputs(reducing, parts);
    sort_and_merge(reducing, 1, reducing.rank(), reducing.outputs);
    reduce(fold_, reducing, {.reads_parts = ends_.reads_parts, .writes_parts = true});

    for (int p = 0; p < fold_.parts; ++p) {
      Operand part = totals.operands[p];
      totals.operands.push_back(part);
      part.role = parts[p].role = Role::Own;
      part.origin += whole_runs * std::exchange(part.strides[0], 0);
      runs.operands.push_back(parts[p]);
      rest.operands.push_back(part);
    }
    Scan(fold_, totals, {.reads_parts = true, .writes_parts = true}).run();
    if (across_) move_dim(runs, 1, 2);
    walk(runs, /*carries=*/true);
    walk(rest, /*carries=*/true);
  }

 private:
  // The most positions of a dimension that one launch can reach in every operand.
  int64_t reachable(int dim) const {
    int64_t widest = 1;
    for (const Operand& operand : loop_.operands) {
      if (operand.source == Source::Memory)
        widest = std::max(widest, std::abs(operand.strides[dim]));
    }
    return std::max<int64_t>(max_unsplit_bytes(*loop_.device) / widest, 1);
  }

  // Packets along a line must divide it, since nothing hands a state on to what is left over.
  int64_t packet_along(int64_t length) const {
    return across_ ? 1 : std::min(max_packet_, length & -length);
  }

  // A team's two boards must fit the shared memory that every device has.
  int64_t teamed_workgroup() const {
    constexpr int64_t kSharedBytes = 16384;
    const auto state_bytes = static_cast<int64_t>(fold_.parts * c10::elementSize(fold_.part));
    return power_below(std::min({kSharedBytes / (2 * state_bytes), tuning_.workgroup,
                                 int64_t{loop_.device->capabilities().max_workgroup}}));
  }

  int64_t team_for(int64_t length) const {
    if (across_) return 1;
    return power_below(std::min(
        {length / packet_along(length) / tuning_.team_run, tuning_.team, teamed_workgroup()}));
  }

  int64_t run_length() const {
    const int64_t length = loop_.sizes[0];
    const int64_t team = team_for(length);
    const int64_t longest = std::min(std::max<int64_t>(tuning_.scan_run, 2) * team, reachable(0));
    const int64_t busy = loop_.count(1, loop_.rank()) * team / (across_ ? max_packet_ : 1);
    const int64_t shortest = std::max(
        {team * (across_ ? 1 : max_packet_) * tuning_.team_run, tuning_.split_run, int64_t{2}});
    const bool idle = busy * kIdleFactor < tuning_.invocations && length >= 4 * shortest;
    if (length <= longest && !idle) return length;
    return power_below(std::min(std::max(length * busy / tuning_.invocations, shortest), longest));
  }

  // A loop that writes a state for each whole run, and one more for the rest to start from.
  Loop totals_for(int64_t run) {
    Loop totals{loop_.device, loop_.sizes, {}, fold_.parts, 1};
    totals.sizes[0] = loop_.sizes[0] / run + 1;
    // They lie as the data does, unless the next scan's runs could then not shorten the lines.
    const auto row_bytes =
        static_cast<int64_t>(c10::elementSize(fold_.part)) * (across_ ? loop_.sizes[1] : 1);
    const bool side_by_side = across_ && 2 * row_bytes <= max_unsplit_bytes(*loop_.device);
    if (side_by_side) move_dim(totals, 1, 0);
    for (int p = 0; p < fold_.parts; ++p) {
      totals.operands.push_back(temporary(totals, fold_.part, memory_.emplace_back()));
    }
    if (side_by_side) move_dim(totals, 1, 0);
    return totals;
  }

  void walk(Loop loop, bool carries) const {
    if (loop.numel() == 0) return;
    const int64_t team = team_for(loop.sizes[0]);
    const std::array arguments{static_cast<uint32_t>(std::countr_zero<uint64_t>(team))};
    Kernel kernel = pass_kernel("scan", fold_, ends_.reads_parts, ends_.writes_parts);
    kernel.arguments = arguments;
    kernel.team_shift = static_cast<int>(arguments[0]);
    if (team > 1) kernel.workgroup = static_cast<int>(teamed_workgroup());
    kernel.options[2] = {"CARRIES", carries ? 1 : 0};
    kernel.options[3] = {"TEAMED", team > 1 ? 1 : 0};
    const Loop rest = across_ ? loop.take_packets(1, packet_for(loop.sizes[1], max_packet_))
                              : loop.take_packets(0, packet_along(loop.sizes[0]));
    for (const Loop* part : {&std::as_const(loop), &rest}) {
      kernel.options[4] = {"PACKET_IS_INNER", !across_ || part->packet == 1 ? 1 : 0};
      const bool lockstep = team == 1 && part->numel() >= tuning_.lockstep_threshold;
      kernel.lockstep_turns =
          lockstep ? static_cast<int>(at::ceil_div(tuning_.lockstep_run, part->sizes[0])) : 0;
      launch(kernel, *part);
    }
  }

  const Fold& fold_;
  const Loop& loop_;
  Ends ends_;
  const Tuning& tuning_;
  bool across_;  // A packet holds one element of several lines.
  int64_t max_packet_ = 1;
  std::vector<c10::DataPtr> memory_;
};

}  // namespace

void scan(const Fold& fold, Loop loop, Ends ends) {
  if (loop.numel() == 0) return;
  std::vector<c10::DataPtr> copies;
  snapshot_overlaps(loop, /*in_place_is_safe=*/true, copies);
  loop.inner = 1;
  sort_and_merge(loop, 1, loop.rank(), loop.outputs);
  Scan(fold, loop, ends).run();
}

}  // namespace torch_ext::kernels
