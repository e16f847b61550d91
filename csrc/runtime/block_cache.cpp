#include "csrc/runtime/block_cache.h"

#include "csrc/vulkan/stream.h"

namespace torch_ext::runtime {
namespace {

using c10::CachingAllocator::format_size;
using c10::CachingAllocator::StatArray;
using c10::CachingAllocator::StatType;

constexpr uint64_t kMiB = uint64_t{1} << 20;
// No device binds buffers at a coarser alignment, so neighbours never share a bound range.
constexpr uint64_t kGrain = 256;
constexpr uint64_t kSmallBlock = kMiB;

uint64_t round_up(uint64_t size, uint64_t grain) {
  return (size + grain - 1) / grain * grain;
}

uint64_t roomy_segment(uint64_t size) {
  if (size <= kSmallBlock) return 2 * kMiB;
  return size < 10 * kMiB ? 20 * kMiB : round_up(size, 2 * kMiB);
}

void count(StatArray& stats, const Block& block, bool up, uint64_t amount) {
  for (const auto type :
       {StatType::AGGREGATE, block.pool->small ? StatType::SMALL_POOL : StatType::LARGE_POOL}) {
    auto& stat = stats[static_cast<size_t>(type)];
    up ? stat.increase(amount) : stat.decrease(amount);
  }
}

void count(StatArray& number, StatArray& bytes, const Block& block, bool up) {
  count(number, block, up, 1);
  count(bytes, block, up, block.size);
}

void count_held(BlockCache::Stats& stats, const Block& block, bool up) {
  count(stats.allocation, stats.allocated_bytes, block, up);
  count(stats.requested_bytes, block, up, block.requested);
}

bool is_whole(const Block& block) {
  return block.before == nullptr && block.after == nullptr;
}

void absorb_next(Block* block) {
  const Block* next = block->after;
  block->size += next->size;
  block->after = next->after;
  if (block->after != nullptr) block->after->before = block;
  delete next;
}

}  // namespace

Pool& BlockCache::pool_for(Arena arena, bool small) {
  for (const auto& pool : pools_) {
    if (pool->arena == arena && pool->small == small) return *pool;
  }
  return *pools_.emplace_back(new Pool{this, arena, small});
}

Block* BlockCache::take(Pool& pool, uint64_t size, uint64_t segment_size) {
  Block* block = nullptr;
  if (const auto best = pool.unused.lower_bound(size); best != pool.unused.end()) {
    block = pool.unused.extract(best).value();
  } else {
    const vulkan::Address address =
        create_segment(pool.arena, segment_size, stats_.reserved_bytes[0].current);
    block = new Block{&pool, address, segment_size};
    count(stats_.segment, stats_.reserved_bytes, *block, true);
    ++stats_.num_device_alloc;
  }
  if (const uint64_t rest = block->size - size; rest > (pool.small ? 0 : kSmallBlock)) {
    auto* tail = new Block{&pool, block->address + size, rest, 0, block, block->after};
    if (tail->after != nullptr) tail->after->before = tail;
    block->after = tail;
    block->size = size;
    pool.unused.insert(tail);
  }
  return block;
}

Block* BlockCache::allocate(Arena arena, uint64_t size) {
  const uint64_t rounded = round_up(std::min(size, UINT64_MAX / 2), kGrain);
  std::unique_lock lock(mutex_);
  if (!waiting_.empty()) collect_finished();
  Pool& pool = pool_for(arena, rounded <= kSmallBlock);
  Block* block = nullptr;
  try {
    block = take(pool, rounded, roomy_segment(rounded));
  } catch (const vulkan::OutOfMemory&) {
    ++stats_.num_alloc_retries;
  }
  if (block == nullptr) {
    lock.unlock();
    release();
    lock.lock();
    try {
      block = take(pool, rounded, rounded);
    } catch (const vulkan::OutOfMemory& error) {
      ++stats_.num_ooms;
      TORCH_CHECK_WITH(OutOfMemoryError, false, "Out of memory: tried to allocate ",
                       format_size(rounded), " (", error.what(), "). Tensors hold ",
                       format_size(stats_.allocated_bytes[0].current), " of the ",
                       format_size(stats_.reserved_bytes[0].current), " reserved. ", describe());
    }
  }
  block->requested = size;
  count_held(stats_, *block, true);
  count(stats_.active, stats_.active_bytes, *block, true);
  return block;
}

void BlockCache::record_use(Block* block, vulkan::Stream& stream) {
  const std::scoped_lock lock(mutex_);
  if (&stream != block->pool->arena.stream &&
      std::ranges::find(block->uses, &stream, &vulkan::Point::stream) == block->uses.end()) {
    block->uses.push_back({&stream, 0});
  }
}

void BlockCache::free(Block* block) {
  const std::scoped_lock lock(mutex_);
  count_held(stats_, *block, false);
  for (vulkan::Point& use : block->uses) use = use.stream->mark();
  add_uses(*block);
  block->uses.empty() ? give_back(block) : waiting_.push_back(block);
}

void BlockCache::give_back(Block* block) {
  count(stats_.active, stats_.active_bytes, *block, false);
  block->requested = 0;
  auto& unused = block->pool->unused;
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

void BlockCache::collect_finished() {
  // Asking the driver takes time, so a stream that is behind is asked once.
  c10::SmallVector<vulkan::Point, 4> behind;
  const auto is_reached = [&](const vulkan::Point& use) {
    const auto precedes = [&](const vulkan::Point& point) {
      return point.stream == use.stream && point.ticket <= use.ticket;
    };
    if (std::ranges::any_of(behind, precedes)) return false;
    if (use.stream->has_finished(use.ticket)) return true;
    behind.push_back(use);
    return false;
  };
  std::erase_if(waiting_, [&](Block* block) {
    if (!std::ranges::all_of(block->uses, is_reached)) return false;
    block->uses.clear();
    give_back(block);
    return true;
  });
}

void BlockCache::release() {
  finish();
  const std::scoped_lock lock(mutex_);
  ++stats_.num_sync_all_streams;
  collect_finished();
  for (const auto& pool : pools_) {
    std::erase_if(pool->unused, [&](const Block* block) {
      if (!is_whole(*block) || !destroy_segment(block->address)) return false;
      count(stats_.segment, stats_.reserved_bytes, *block, false);
      ++stats_.num_device_free;
      delete block;
      return true;
    });
  }
}

BlockCache::Stats BlockCache::stats() {
  const std::scoped_lock lock(mutex_);
  collect_finished();
  Stats stats = stats_;
  // Only the present values of these are known: keeping their history would slow every allocation.
  for (const auto& pool : pools_) {
    for (const Block* block : pool->unused) {
      if (!is_whole(*block)) count(stats.inactive_split, stats.inactive_split_bytes, *block, true);
    }
  }
  return stats;
}

void BlockCache::reset_stats(void (c10::CachingAllocator::Stat::*reset)()) {
  const std::scoped_lock lock(mutex_);
  for (StatArray* stats :
       {&stats_.allocation, &stats_.allocated_bytes, &stats_.requested_bytes, &stats_.active,
        &stats_.active_bytes, &stats_.segment, &stats_.reserved_bytes}) {
    for (auto& stat : *stats) (stat.*reset)();
  }
  if (reset != &c10::CachingAllocator::Stat::reset_accumulated) return;
  stats_.num_alloc_retries = stats_.num_ooms = stats_.num_sync_all_streams = 0;
  stats_.num_device_alloc = stats_.num_device_free = 0;
}

}  // namespace torch_ext::runtime
