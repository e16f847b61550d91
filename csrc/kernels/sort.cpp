#include "csrc/kernels/sort.h"

#include <ATen/ceil_div.h>

#include <bit>

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/launch.h"
#include "csrc/kernels/tuning.h"

namespace torch_ext::kernels {
namespace {

// The shared memory that Vulkan promises every workgroup.
constexpr int64_t kTileBytes = 16384;
// Each invocation then has much to do, and a large workgroup would leave processors idle.
constexpr int64_t kWorkgroupWithoutTeams = 32;

// A loop over (position, row) whose operands are the records, and as much room to merge them into.
class Records {
 public:
  explicit Records(Loop loop) : loop_(std::move(loop)), tuning_(tuning_of(*loop_.device)) {
    const int64_t size = loop_.operands[0].size();
    const auto needed = static_cast<int64_t>(std::bit_ceil<uint64_t>(length()));
    run_ = std::clamp<int64_t>(needed, 2, std::max<int64_t>(tuning_.sort_run / size, 2));
    workgroup_ = std::min({tuning_.workgroup,
                           int64_t{std::bit_floor(loop_.device->capabilities().max_workgroup)},
                           tuning_.team > 1 ? kTileBytes / (run_ * size) : kWorkgroupWithoutTeams});
    team_ = tuning_.team > 1 ? std::clamp<int64_t>(needed / run_, 1, workgroup_) : 1;
  }

  int64_t length() const { return loop_.sizes[0]; }

  // Sorts the first `keep` of each row, and gives the operand that holds them.
  const Operand& sort(int64_t keep) {
    const int64_t tile = run_ * team_;
    pass(/*merges=*/false, tile, tile, keep);
    for (int64_t width = tile; width < length(); width *= 2) merge(width, keep);
    return loop_.operands[1];
  }

  const Operand& merge(int64_t width, int64_t keep) {
    workgroup_ = team_ > 1 ? team_ : workgroup_;  // A team without work must be free to leave.
    const int64_t chunk = team_ > 1 ? run_ * team_ : tuning_.merge_run;
    pass(/*merges=*/true, 2 * width, chunk, keep);
    return loop_.operands[1];
  }

 private:
  // Makes runs of `width` records.
  void pass(bool merges, int64_t width, int64_t chunk, int64_t keep) {
    Loop items = loop_;
    for (Operand& operand : items.operands) {
      operand.reach = (length() - 1) * std::exchange(operand.strides[0], 0);
    }
    items.sizes[0] = at::ceil_div(length(), width);
    items.insert_dim(0, at::ceil_div(std::min({width, keep, length()}), chunk));
    items.add_index({0, width, 0}, at::kInt, Role::Own);
    items.add_index({chunk, 0, 0}, at::kInt, Role::Own);

    const int team_shift = std::countr_zero<uint64_t>(team_);
    const std::array arguments{static_cast<uint32_t>(length()), static_cast<uint32_t>(width / 2),
                               static_cast<uint32_t>(std::min(keep, length())),
                               static_cast<uint32_t>(chunk), static_cast<uint32_t>(team_shift)};
    launch({.engine = "sort",
            .function = {"records", "sort"},
            .compute = at::kInt,
            .options = {{{"MERGES", merges ? 1 : 0},
                         {"TEAMED", team_ > 1 ? 1 : 0},
                         {"RECORD_BYTES", loop_.operands[0].size()},
                         {"RUN_SHIFT", std::countr_zero<uint64_t>(run_)}}},
            .arguments = arguments,
            .team_shift = team_shift,
            .workgroup = static_cast<int>(workgroup_)},
           items);
    std::swap(loop_.operands[0], loop_.operands[1]);
  }

  Loop loop_;
  const Tuning& tuning_;
  int64_t run_;
  int64_t workgroup_;
  int64_t team_;
};

// For rows that no launch can reach. Sorts their blocks, then runs a bitonic network over the
// blocks, whose comparator merges two and gives the lower half to the first.
void sort_in_blocks(const Loop& loop, int64_t block) {
  const auto block_at = [&](int64_t index) {
    Loop part = loop;
    part.narrow(0, index * block, std::min(block, loop.sizes[0] - index * block));
    return part;
  };
  const auto move = [](Loop part, const Operand& to, const Operand& from) {
    part.operands = {to, from};
    copy(std::move(part));
  };
  const auto second_half = [&](Operand pair) {
    pair.origin += block * pair.size();
    return pair;
  };
  const int64_t blocks = at::ceil_div(loop.sizes[0], block);
  for (int64_t index = 0; index < blocks; ++index) {
    const Loop part = block_at(index);
    move(part, part.operands[1], Records(part).sort(block));
  }

  Loop pair = loop;
  pair.sizes[0] = 2 * block;
  c10::DataPtr memory;
  pair.operands[1] = temporary(pair, pair.operands[0].dtype, memory);
  const auto compare = [&](const Loop& low, const Loop& high) {
    move(low, pair.operands[1], low.operands[1]);
    move(high, second_half(pair.operands[1]), high.operands[1]);
    pair.sizes[0] = block + high.sizes[0];
    const Operand merged = Records(pair).merge(block, pair.sizes[0]);
    move(low, low.operands[1], merged);
    move(high, high.operands[1], second_half(merged));
  };
  for (int64_t half = 1; half < blocks; half *= 2) {
    for (int64_t distance = half; distance > 0; distance /= 2) {
      for (int64_t low = 0; low < blocks; ++low) {
        const int64_t high = low ^ (distance == half ? 2 * half - 1 : distance);
        if (low < high && high < blocks) compare(block_at(low), block_at(high));
      }
    }
  }
}

}  // namespace

void sort(const Loop& loop, bool descending, int64_t keep) {
  if (loop.numel() == 0 || keep == 0) return;
  const int64_t length = loop.sizes[0];
  const ScalarType dtype = loop.operands[2].dtype;
  const bool wide = c10::elementSize(value_dtype(dtype)) == 8 || length > INT32_MAX;
  const Operand direction = constant(descending ? 1 : 0);

  std::array<c10::DataPtr, 2> memory;
  Loop rows{loop.device, {length, loop.count(1, loop.rank())}};
  for (c10::DataPtr& held : memory) {
    rows.operands.push_back(temporary(rows, carrier_dtype(wide ? 16 : 8), held));
  }
  const auto in_loop = [&](Operand records) {
    records.strides.clear();
    for (int d = 0; d < loop.rank(); ++d)
      records.strides.push_back(loop.count(0, d) * records.size());
    return records;
  };

  Loop packing{loop.device, loop.sizes, {in_loop(rows.operands[1]), loop.operands[2]}};
  packing.add_counter(0, at::kLong);
  packing.operands.push_back(direction);
  elementwise({"records", wide ? "to_wide_record" : "to_record", Function::kMovesOnly}, dtype,
              std::move(packing));

  Operand sorted = rows.operands[1];
  const int64_t reachable = max_unsplit_bytes(*loop.device) / sorted.size();
  if (length <= reachable) {
    sorted = Records(rows).sort(keep);
  } else {
    sort_in_blocks(rows, reachable / 2);
  }

  Loop unpacking = loop;
  unpacking.sizes[0] = keep;
  unpacking.operands[2] = in_loop(sorted);
  unpacking.operands.push_back(direction);
  elementwise({"records", wide ? "from_wide_record" : "from_record", Function::kMovesOnly}, dtype,
              std::move(unpacking));
}

}  // namespace torch_ext::kernels
