#include "csrc/runtime/allocator.h"

#include "csrc/runtime/block_cache.h"
#include "csrc/runtime/device.h"
#include "csrc/vulkan/instance.h"
#include "csrc/vulkan/stream.h"

namespace torch_ext::runtime {
namespace {

using c10::CachingAllocator::Stat;

BlockCache& cache_of(const vulkan::Device& device) {
  // Never destroyed, since tensors may outlive static destructors.
  static auto& caches = *new std::array<BlockCache, vulkan::kMaxDevices>;
  return caches[device.index()];
}

void free_block(void* context) {
  // In a forked child, a thread that no longer exists may hold the cache's lock.
  if (vulkan::in_forked_child()) return;
  auto* block = static_cast<Block*>(context);
  block->cache->free(block);
}

struct Allocator final : c10::DeviceAllocator {
  c10::DataPtr allocate(size_t size) override { return runtime::allocate(device_at(-1), size); }

  void copy_data(void* to, const void* from, size_t size) const override {
    if (size == 0) return;
    const int index = vulkan::Buffer::holding(address_of(to)).device().index();
    vulkan::Device::get(index).stream().copy(address_of(to), address_of(from), size);
  }

  bool initialized() override {
    for (int index = 0; index < vulkan::kMaxDevices; ++index) {
      if (vulkan::Device::is_open(index)) return true;
    }
    return false;
  }

  void emptyCache(c10::MempoolId_t /*pool*/) override {
    for (int index = 0; index < vulkan::kMaxDevices; ++index) {
      if (!vulkan::Device::is_open(index)) continue;
      auto& device = vulkan::Device::get(index);
      cache_of(device).release(device);
    }
  }

  // All of a device's work shares one stream, so there is no other to wait for.
  void recordStream(const c10::DataPtr& /*data*/, c10::Stream /*stream*/) override {}

  BlockCache::Stats getDeviceStats(c10::DeviceIndex index) override {
    return cache_of(device_at(index)).stats();
  }

  void resetAccumulatedStats(c10::DeviceIndex index) override {
    cache_of(device_at(index)).reset_stats(&Stat::reset_accumulated);
  }

  void resetPeakStats(c10::DeviceIndex index) override {
    cache_of(device_at(index)).reset_stats(&Stat::reset_peak);
  }
};

const bool registered = (c10::SetAllocator(kDeviceType, device_allocator()), true);

}  // namespace

c10::DeviceAllocator* device_allocator() {
  static auto* const allocator = new Allocator;
  return allocator;
}

c10::DataPtr allocate(vulkan::Device& device, size_t size) {
  const c10::Device place(kDeviceType, static_cast<c10::DeviceIndex>(device.index()));
  if (size == 0) return {nullptr, place};
  Block* block = cache_of(device).allocate(device, size);
  return {reinterpret_cast<void*>(block->address), block, free_block, place};
}

}  // namespace torch_ext::runtime
