#include "csrc/runtime/allocator.h"

#include "csrc/runtime/block_cache.h"
#include "csrc/runtime/device.h"
#include "csrc/runtime/memory_kinds.h"
#include "csrc/vulkan/instance.h"
#include "csrc/vulkan/recording.h"
#include "csrc/vulkan/stream_pool.h"
#include "csrc/vulkan/trace.h"

namespace torch_ext::runtime {
namespace {

using c10::CachingAllocator::format_size;
using c10::CachingAllocator::Stat;

struct DeviceCache final : BlockCache {
  vulkan::Device& device() const;
  uint64_t allowed() const {
    return static_cast<uint64_t>(fraction *
                                 static_cast<double>(device().capabilities().total_memory));
  }

  vulkan::Address create_segment(Arena arena, uint64_t size, uint64_t reserved) override {
    if (fraction < 1 && reserved + size > allowed()) {
      throw vulkan::OutOfMemory("above the " + format_size(allowed()) + " allowed to this process");
    }
    return (new vulkan::Buffer(device(), size, arena.memory))->address();
  }

  bool destroy_segment(vulkan::Address address) override {
    const vulkan::Buffer* buffer = &vulkan::Buffer::holding(address);
    if (!buffer->is_idle() || vulkan::Batch::is_held(*buffer)) return false;
    delete buffer;
    return true;
  }

  void finish() override { device().streams().finish(); }

  std::string describe() const override {
    const auto& has = device().capabilities();
    return c10::str(has.name, " has ", format_size(has.total_memory),
                    ", and one allocation may take ", format_size(has.max_allocation), ".");
  }

  std::atomic<double> fraction = 1;
};

auto& caches = *new std::array<DeviceCache, vulkan::kMaxDevices>;

vulkan::Device& DeviceCache::device() const {
  return vulkan::Device::get(static_cast<int>(this - caches.data()));
}

DeviceCache& cache_of(const vulkan::Device& device) {
  return caches[device.index()];
}

c10::Device place_of(const vulkan::Device& device) {
  return {kDeviceType, static_cast<c10::DeviceIndex>(device.index())};
}

// A graph is one sequence, whichever streams it was captured from.
Arena arena_of(const vulkan::Device& device, vulkan::Memory memory) {
  vulkan::Stream& stream = device.stream();
  const auto recording = stream.recording();
  return recording ? Arena{device.streams().find(0), memory, recording->pool()}
                   : Arena{&stream, memory};
}

void tell_profiler(const vulkan::Device& device, vulkan::Address address, int64_t change) {
  const BlockCache::Stats stats = cache_of(device).stats();
  c10::reportMemoryUsageToProfiler(reinterpret_cast<void*>(address), change,
                                   stats.allocated_bytes[0].current,
                                   stats.reserved_bytes[0].current, place_of(device));
}

void free_block(void* context) {
  // In a forked child, a thread that no longer exists may hold the cache's lock.
  if (vulkan::in_forked_child()) return;
  auto* block = static_cast<Block*>(context);
  const Pool& pool = *block->pool;
  const vulkan::Address address = block->address;
  const auto size = static_cast<int64_t>(block->size);
  pool.cache->free(block);
  if (pool.arena.memory != vulkan::Memory::Device) count_mapped_blocks(-1);
  if (c10::memoryProfilingEnabled()) tell_profiler(pool.arena.stream->device(), address, -size);
}

struct Allocator final : c10::DeviceAllocator {
  c10::DataPtr allocate(size_t size) override { return runtime::allocate(device_at(-1), size); }

  void copy_data(void* to, const void* from, size_t size) const override {
    if (size == 0) return;
    const int index = vulkan::Buffer::holding(address_of(to)).device().index();
    vulkan::Device::get(index).stream().copy(vulkan::Work::Copy, address_of(to), address_of(from),
                                             size);
  }

  bool initialized() override {
    for (int index = 0; index < vulkan::kMaxDevices; ++index) {
      if (vulkan::Device::is_open(index)) return true;
    }
    return false;
  }

  void emptyCache(c10::MempoolId_t /*pool*/) override {
    for (int index = 0; index < vulkan::kMaxDevices; ++index) {
      if (vulkan::Device::is_open(index)) caches[index].release();
    }
  }

  void recordStream(const c10::DataPtr& data, c10::Stream stream) override {
    vulkan::Stream& user = stream_of(stream);
    // Memory that some other owner lends is that owner's to keep.
    auto* block = data.cast_context<Block>(free_block);
    if (block != nullptr) block->pool->cache->record_use(block, user);
  }

  BlockCache::Stats getDeviceStats(c10::DeviceIndex index) override {
    return cache_of(device_at(index)).stats();
  }

  void resetAccumulatedStats(c10::DeviceIndex index) override {
    cache_of(device_at(index)).reset_stats(&Stat::reset_accumulated);
  }

  void resetPeakStats(c10::DeviceIndex index) override {
    cache_of(device_at(index)).reset_stats(&Stat::reset_peak);
  }

  std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex index) override {
    const vulkan::Device& device = device_at(index);
    const auto& has = device.capabilities();
    const uint64_t reserved = cache_of(device).stats().reserved_bytes[0].current;
    const uint64_t unreserved = has.total_memory - std::min(reserved, has.total_memory);
    const auto budget =
        vulkan::memory_budget(vulkan::instance().visible[device.index()].handle, has);
    return {std::min(budget.value_or(unreserved), unreserved), has.total_memory};
  }
};

const bool registered = (c10::SetAllocator(kDeviceType, device_allocator()), true);

}  // namespace

c10::DeviceAllocator* device_allocator() {
  static auto* const allocator = new Allocator;
  return allocator;
}

c10::DataPtr allocate(vulkan::Device& device, size_t size) {
  return allocate(device, size, chosen_memory().value_or(vulkan::Memory::Device));
}

c10::DataPtr allocate(vulkan::Device& device, size_t size, vulkan::Memory memory) {
  const bool mapped = memory != vulkan::Memory::Device;
  // An empty tensor needs an address only to remember its kind.
  if (size == 0 && !mapped) return {nullptr, place_of(device)};
  Block* block = cache_of(device).allocate(arena_of(device, memory), std::max<size_t>(size, 1));
  if (mapped) count_mapped_blocks(1);
  if (c10::memoryProfilingEnabled()) {
    tell_profiler(device, block->address, static_cast<int64_t>(block->size));
  }
  return {reinterpret_cast<void*>(block->address), block, free_block, place_of(device)};
}

double memory_fraction(const vulkan::Device& device) {
  return cache_of(device).fraction;
}

void set_memory_fraction(const vulkan::Device& device, double fraction) {
  TORCH_CHECK_VALUE(fraction >= 0 && fraction <= 1, "The fraction must be from 0 to 1, not ",
                    fraction);
  cache_of(device).fraction = fraction;
}

}  // namespace torch_ext::runtime
