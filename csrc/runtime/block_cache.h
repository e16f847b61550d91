// Cached memory: large segments from some source, split into blocks and merged again.
#pragma once

#include <c10/core/CachingDeviceAllocator.h>

#include <array>
#include <mutex>
#include <set>
#include <tuple>

#include "csrc/vulkan/hazards.h"

namespace torch_ext::runtime {

struct Pool;

struct Block {
  Pool* pool;
  vulkan::Address address;
  uint64_t size;
  uint64_t requested = 0;   // Zero while the block is free.
  Block* before = nullptr;  // Its neighbours in its segment.
  Block* after = nullptr;
  std::vector<vulkan::Point> uses;  // Once freed, it is not reused before these are reached.
};

struct BySize {
  using is_transparent = void;
  bool operator()(const Block* a, const Block* b) const {
    return std::tie(a->size, a->address) < std::tie(b->size, b->address);
  }
  bool operator()(const Block* a, uint64_t size) const { return a->size < size; }
};

// Which requests may take one another's blocks.
struct Arena {
  vulkan::Stream* stream;  // Its barriers order the next use of a freed block. Null on the host.
  vulkan::Memory memory;
  uint64_t graph_pool = 0;  // Nonzero for what graphs keep to themselves.

  bool operator==(const Arena&) const = default;
};

class BlockCache;

struct Pool {
  BlockCache* cache;
  Arena arena;
  bool small;  // Small blocks have segments of their own, so that they never pin a large one.
  std::set<Block*, BySize> unused;
};

// A cache lives as long as the process, since tensors may outlive static destructors.
class BlockCache {
 public:
  using Stats = c10::CachingDeviceAllocator::DeviceStats;

  virtual ~BlockCache() = default;

  Block* allocate(Arena arena, uint64_t size);
  void free(Block* block);
  // Once freed, the block waits for the work that the stream has by then.
  void record_use(Block* block, vulkan::Stream& stream);
  // Waits for pending work, and returns the unused segments to their source.
  void release();

  Stats stats();
  void reset_stats(void (c10::CachingAllocator::Stat::*reset)());

 private:
  // Throws vulkan::OutOfMemory. The cache already holds `reserved` bytes.
  virtual vulkan::Address create_segment(Arena arena, uint64_t size, uint64_t reserved) = 0;
  // False, and without effect, if a device still uses the segment.
  virtual bool destroy_segment(vulkan::Address address) = 0;
  // Uses of a freed block that nobody has recorded.
  virtual void add_uses(Block& /*block*/) {}
  virtual void finish() = 0;
  // What the memory belongs to, and its limits, for the message that it has run out.
  virtual std::string describe() const = 0;

  Pool& pool_for(Arena arena, bool small);
  Block* take(Pool& pool, uint64_t size, uint64_t segment_size);
  void give_back(Block* block);
  void collect_finished();

  std::mutex mutex_;
  std::vector<std::unique_ptr<Pool>> pools_;
  std::vector<Block*> waiting_;  // Freed, but still in use.
  Stats stats_;
};

}  // namespace torch_ext::runtime
