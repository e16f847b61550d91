// One device's cached memory: large segments from the driver, split into blocks and merged again.
// A freed block is reusable at once, because the stream's barriers order its next use.
#pragma once

#include <c10/core/CachingDeviceAllocator.h>

#include <array>
#include <mutex>
#include <set>
#include <tuple>

#include "csrc/vulkan/buffer.h"

namespace torch_ext::runtime {

class BlockCache;

struct Block {
  BlockCache* cache;
  vulkan::Buffer* segment;  // Shared by a chain of neighbours. The last one left destroys it.
  vulkan::Address address;
  uint64_t size;
  uint64_t requested = 0;  // Zero while the block is free.
  bool small;
  Block* before = nullptr;
  Block* after = nullptr;
};

class BlockCache {
 public:
  using Stats = c10::CachingDeviceAllocator::DeviceStats;

  Block* allocate(vulkan::Device& device, uint64_t size);
  void free(Block* block);
  // Returns the unused segments to the driver.
  void release(vulkan::Device& device);

  Stats stats();
  void reset_stats(void (c10::CachingAllocator::Stat::*reset)());

 private:
  struct BySize {
    using is_transparent = void;
    bool operator()(const Block* a, const Block* b) const {
      return std::tie(a->size, a->address) < std::tie(b->size, b->address);
    }
    bool operator()(const Block* a, uint64_t size) const { return a->size < size; }
  };
  using Pool = std::set<Block*, BySize>;

  Pool& pool(bool small) { return pools_[small ? 1 : 0]; }
  Block* grow(vulkan::Device& device, uint64_t size, bool small);
  void release_unused(vulkan::Device& device);
  void count_use(const Block& block, bool taken);

  std::mutex mutex_;
  std::array<Pool, 2> pools_;
  Stats stats_;
};

}  // namespace torch_ext::runtime
