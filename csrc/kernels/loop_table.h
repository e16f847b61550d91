// Many flat loops as the rows of a table, which one launch works through. It needs device
// addresses. shaders/lib/loop_table.glsl holds the other half.
#pragma once

#include <vector>

#include "csrc/kernels/launch.h"
#include "csrc/vulkan/hazards.h"

namespace torch_ext::kernels {

class LoopTable {
 public:
  // An item is `packet` elements. A workgroup takes `turns` items for each of its invocations.
  LoopTable(const Kernel& kernel, int64_t packet, int64_t turns)
      : kernel_(kernel), packet_(packet), turns_(turns) {}

  // Adds `items` items of a loop of one dimension, from element `start` on. The loop must live
  // until the next flush(), and the rows may run in any order. A reduction says how many `results`
  // it writes.
  void add(const Loop& loop, int64_t start, int64_t items, std::optional<int64_t> results = {});
  void flush();

 private:
  Kernel kernel_;
  int64_t packet_;
  int64_t turns_;

  const Loop* first_ = nullptr;  // All rows differ from it only in their origins and lengths.
  int64_t first_start_ = 0;
  int64_t workgroup_ = 0;
  int64_t groups_ = 0;
  int64_t elements_ = 0;
  uint32_t count_ = 0;
  std::vector<uint64_t> table_;
  vulkan::Footprint footprint_;
};

}  // namespace torch_ext::kernels
