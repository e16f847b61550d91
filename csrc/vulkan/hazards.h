// Decides when a command needs a barrier, from the bytes touched since the last one.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "csrc/vulkan/buffer.h"

namespace torch_ext::vulkan {

struct Range {
  Address begin;
  Address end;

  uint64_t size() const { return end - begin; }
  bool overlaps(const Range& other) const { return begin < other.end && other.begin < end; }
  bool contains(const Range& other) const { return begin <= other.begin && other.end <= end; }
};

// Every range of a launch that reaches more of them than it has slots, through device addresses.
struct Footprint {
  std::vector<Range> writes;
  std::vector<Range> reads;
};

class Hazards {
 public:
  // Notes a command's accesses. True if a barrier must come before it.
  bool admit(std::span<const Range> writes, std::span<const Range> reads) {
    const bool conflict = written_.size() + read_.size() > kMaxRanges ||
                          writes.size() + reads.size() > kMaxRanges || overlap(writes, written_) ||
                          overlap(writes, read_) || overlap(reads, written_);
    if (conflict) {
      written_.clear();
      read_.clear();
    }
    for (const Range& range : writes) note(range, written_);
    for (const Range& range : reads) note(range, read_);
    return conflict;
  }

 private:
  // Past this many, a barrier costs less than the search.
  static constexpr size_t kMaxRanges = 64;

  static bool overlap(std::span<const Range> fresh, const std::vector<Range>& known) {
    return std::any_of(fresh.begin(), fresh.end(), [&](const Range& a) {
      return std::any_of(known.begin(), known.end(), [&](const Range& b) { return a.overlaps(b); });
    });
  }

  static void note(const Range& range, std::vector<Range>& known) {
    const auto covers = [&](const Range& old) { return old.contains(range); };
    if (known.size() > kMaxRanges || std::ranges::none_of(known, covers)) known.push_back(range);
  }

  std::vector<Range> written_;
  std::vector<Range> read_;
};

}  // namespace torch_ext::vulkan
