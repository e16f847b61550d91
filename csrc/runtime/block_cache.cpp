#include "csrc/runtime/block_cache.h"

#include "csrc/vulkan/device.h"
#include "csrc/vulkan/stream.h"

namespace torch_ext::runtime {
namespace {

using c10::CachingAllocator::format_size;
using c10::CachingAllocator::StatArray;
using c10::CachingAllocator::StatType;

constexpr uint64_t kMiB = uint64_t{1} << 20;
// No device binds buffers at a coarser alignment, so neighbours never share a bound range.
constexpr uint64_t kGrain = 256;
// Small blocks have segments of their own, so that they never pin a large one.
constexpr uint64_t kSmallBlock = kMiB;

uint64_t round_up(uint64_t size, uint64_t grain) {
  return (size + grain - 1) / grain * grain;
}

uint64_t segment_size(uint64_t size) {
  if (size <= kSmallBlock) return 2 * kMiB;
  return size < 10 * kMiB ? 20 * kMiB : round_up(size, 2 * kMiB);
}

void count(StatArray& stats, const Block& block, bool up, uint64_t amount) {
  for (const auto type :
       {StatType::AGGREGATE, block.small ? StatType::SMALL_POOL : StatType::LARGE_POOL}) {
    auto& stat = stats[static_cast<size_t>(type)];
    up ? stat.increase(amount) : stat.decrease(amount);
  }
}

void absorb_next(Block* block) {
  const Block* next = block->after;
  block->size += next->size;
  block->after = next->after;
  if (block->after != nullptr) block->after->before = block;
  delete next;
}

}  // namespace

Block* BlockCache::grow(vulkan::Device& device, uint64_t size, bool small) {
  const auto create = [&](uint64_t bytes) {
    auto* segment = new vulkan::Buffer(device, bytes, vulkan::Memory::Device);
    auto* block = new Block{this, segment, segment->address(), bytes, 0, small};
    count(stats_.segment, *block, true, 1);
    count(stats_.reserved_bytes, *block, true, bytes);
    ++stats_.num_device_alloc;
    return block;
  };
  try {
    return create(segment_size(size));
  } catch (const vulkan::OutOfMemory&) {
    ++stats_.num_alloc_retries;
    release_unused(device);
  }
  try {
    return create(size);
  } catch (const vulkan::OutOfMemory& error) {
    ++stats_.num_ooms;
    const auto& has = device.capabilities();
    TORCH_CHECK_WITH(OutOfMemoryError, false, "Out of memory on ", has.name, ": tried to allocate ",
                     format_size(size), " (", error.what(), "). The device has ",
                     format_size(has.total_memory), ", tensors hold ",
                     format_size(stats_.allocated_bytes[0].current),
                     ", and one allocation may take ", format_size(has.max_allocation), ".");
  }
}

Block* BlockCache::allocate(vulkan::Device& device, uint64_t size) {
  const uint64_t rounded = round_up(std::min(size, UINT64_MAX / 2), kGrain);
  const bool small = rounded <= kSmallBlock;
  const std::scoped_lock lock(mutex_);
  Pool& unused = pool(small);
  const auto best = unused.lower_bound(rounded);
  Block* block = best != unused.end() ? unused.extract(best).value() : grow(device, rounded, small);

  if (const uint64_t rest = block->size - rounded; rest > (small ? 0 : kSmallBlock)) {
    auto* tail = new Block{this,  block->segment, block->address + rounded, rest, 0, small,
                           block, block->after};
    if (tail->after != nullptr) tail->after->before = tail;
    block->after = tail;
    block->size = rounded;
    unused.insert(tail);
  }
  block->requested = size;
  count_use(*block, true);
  return block;
}

void BlockCache::free(Block* block) {
  const std::scoped_lock lock(mutex_);
  count_use(*block, false);
  block->requested = 0;
  Pool& unused = pool(block->small);
  if (block->after != nullptr && block->after->requested == 0) {
    unused.erase(block->after);
    absorb_next(block);
  }
  if (block->before != nullptr && block->before->requested == 0) {
    block = block->before;
    unused.erase(block);
    absorb_next(block);
  }
  unused.insert(block);
}

void BlockCache::count_use(const Block& block, bool taken) {
  count(stats_.allocation, block, taken, 1);
  count(stats_.allocated_bytes, block, taken, block.size);
  count(stats_.requested_bytes, block, taken, block.requested);
}

void BlockCache::release_unused(vulkan::Device& device) {
  device.stream().finish();
  for (Pool& unused : pools_) {
    for (auto next = unused.begin(); next != unused.end();) {
      const auto place = next++;
      if ((*place)->size != (*place)->segment->size()) continue;
      const std::unique_ptr<Block> block(unused.extract(place).value());
      count(stats_.segment, *block, false, 1);
      count(stats_.reserved_bytes, *block, false, block->size);
      ++stats_.num_device_free;
      delete block->segment;
    }
  }
}

void BlockCache::release(vulkan::Device& device) {
  const std::scoped_lock lock(mutex_);
  release_unused(device);
}

BlockCache::Stats BlockCache::stats() {
  const std::scoped_lock lock(mutex_);
  Stats stats = stats_;
  // No block waits between its release and its reuse.
  stats.active = stats.allocation;
  stats.active_bytes = stats.allocated_bytes;
  return stats;
}

void BlockCache::reset_stats(void (c10::CachingAllocator::Stat::*reset)()) {
  const std::scoped_lock lock(mutex_);
  for (StatArray* stats : {&stats_.allocation, &stats_.allocated_bytes, &stats_.requested_bytes,
                           &stats_.segment, &stats_.reserved_bytes}) {
    for (auto& stat : *stats) (stat.*reset)();
  }
}

}  // namespace torch_ext::runtime
