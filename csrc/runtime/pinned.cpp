#include "csrc/runtime/pinned.h"

#include <ATen/core/CachingHostAllocator.h>
#include <c10/core/CPUAllocator.h>

#include <map>
#include <new>

#include "csrc/runtime/block_cache.h"
#include "csrc/runtime/device.h"
#include "csrc/vulkan/instance.h"
#include "csrc/vulkan/system.h"

namespace torch_ext::runtime {
namespace {

using c10::CachingAllocator::Stat;

// No driver needs a coarser alignment to borrow pages.
constexpr uint64_t kPage = uint64_t{1} << 16;

struct Segment {
  uint64_t size;
  // By device index. Null where the driver has refused the pages.
  std::map<int, std::unique_ptr<vulkan::Buffer>> loans;

  std::vector<vulkan::Point> pending_copies() const {
    std::vector<vulkan::Point> points;
    for (const auto& [device, loan] : loans) {
      if (loan) std::ranges::copy(loan->pending_uses(), std::back_inserter(points));
    }
    return points;
  }
};

std::mutex segments_mutex;
auto& segments = *new std::map<vulkan::Address, Segment>;

auto segment_holding(vulkan::Address address) {
  const auto after = segments.upper_bound(address);
  if (after == segments.begin()) return segments.end();
  const auto found = std::prev(after);
  return address < found->first + found->second.size ? found : segments.end();
}

struct PinnedCache final : BlockCache {
  vulkan::Address create_segment(Arena /*arena*/, uint64_t size, uint64_t /*reserved*/) override {
    size = (size + kPage - 1) / kPage * kPage;
    const vulkan::Address address =
        address_of(operator new(size, std::align_val_t{kPage}, std::nothrow));
    if (address == 0) throw vulkan::OutOfMemory("the system refused");
    const std::scoped_lock lock(segments_mutex);
    segments[address].size = size;
    return address;
  }

  bool destroy_segment(vulkan::Address address) override {
    const std::scoped_lock lock(segments_mutex);
    if (!segments.at(address).pending_copies().empty()) return false;
    segments.erase(address);
    operator delete(reinterpret_cast<void*>(address), std::align_val_t{kPage});
    return true;
  }

  // Asking the segment also finds copies made through an alias, such as a NumPy array.
  void add_uses(Block& block) override {
    const std::scoped_lock lock(segments_mutex);
    std::ranges::copy(segment_holding(block.address)->second.pending_copies(),
                      std::back_inserter(block.uses));
  }

  void finish() override { vulkan::Device::finish_all(); }
  std::string describe() const override { return "This is pinned host memory."; }
};

BlockCache& pinned_cache() {
  static auto& cache = *new PinnedCache;
  return cache;
}

void free_block(void* context) {
  // In a forked child, a thread that no longer exists may hold the cache's lock.
  if (!vulkan::in_forked_child()) pinned_cache().free(static_cast<Block*>(context));
}

struct PinnedAllocator final : at::HostAllocator {
  c10::DataPtr allocate(size_t size) override {
    // A forked child has no device to pin for.
    if (vulkan::in_forked_child()) return c10::GetCPUAllocator()->allocate(size);
    Block* block = pinned_cache().allocate({}, std::max<size_t>(size, 1));
    return {reinterpret_cast<void*>(block->address), block, free_block, c10::kCPU};
  }

  void copy_data(void* to, const void* from, size_t size) const override {
    default_copy_data(to, from, size);
  }

  // Every copy is known without being recorded.
  bool record_event(void* data, void* /*context*/, c10::Stream /*stream*/) override {
    return is_pinned(data);
  }

  void empty_cache() override {
    if (!vulkan::in_forked_child()) pinned_cache().release();
  }

  at::HostStats get_stats() override {
    const BlockCache::Stats stats = pinned_cache().stats();
    return {.active_requests = stats.active[0],
            .active_bytes = stats.active_bytes[0],
            .allocations = stats.segment[0],
            .allocated_bytes = stats.reserved_bytes[0],
            .num_host_alloc = stats.num_device_alloc,
            .num_host_free = stats.num_device_free};
  }

  void reset_accumulated_stats() override { pinned_cache().reset_stats(&Stat::reset_accumulated); }
  void reset_peak_stats() override { pinned_cache().reset_stats(&Stat::reset_peak); }
};

const bool registered = [] {
  at::setHostAllocator(kDeviceType, new PinnedAllocator);
  // A child may ask is_pinned(), even if another thread was asking during the fork.
  const auto unlock = [] { segments_mutex.unlock(); };
  vulkan::around_fork([] { segments_mutex.lock(); }, unlock, unlock);
  return true;
}();

}  // namespace

c10::Allocator* pinned_allocator() {
  return at::getHostAllocator(kDeviceType);
}

bool is_pinned(const void* data) {
  const std::scoped_lock lock(segments_mutex);
  return segment_holding(address_of(data)) != segments.end();
}

std::optional<vulkan::Address> pinned_address(vulkan::Device& device, const void* data) {
  if (!device.capabilities().host_import) return std::nullopt;
  const std::scoped_lock lock(segments_mutex);
  const auto found = segment_holding(address_of(data));
  if (found == segments.end()) return std::nullopt;
  auto& [start, segment] = *found;
  const auto [loan, is_new] = segment.loans.try_emplace(device.index());
  try {
    if (is_new) {
      loan->second =
          std::make_unique<vulkan::Buffer>(device, reinterpret_cast<void*>(start), segment.size);
    }
  } catch (const vulkan::OutOfMemory&) {
    return std::nullopt;
  }
  if (!loan->second) return std::nullopt;
  return loan->second->address() + (address_of(data) - start);
}

}  // namespace torch_ext::runtime
