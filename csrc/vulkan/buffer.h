// Vulkan buffers, and the addresses by which the layers above name their bytes.
#pragma once

#include <vulkan/vulkan_core.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "csrc/vulkan/point.h"

namespace torch_ext::vulkan {

class Device;

// Unique in the process and fit for arithmetic, but never mapped: the host faults on it.
using Address = uint64_t;

// The driver refused an allocation.
struct OutOfMemory : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The host can map all but the first. Shared memory is the device's own if the host can reach all
// that, and a window is the device's own if the host can reach any.
enum class Memory : uint8_t { Device, Shared, Host, Window };

class Buffer {
 public:
  Buffer(Device& device, uint64_t size, Memory memory) : Buffer(device, size, memory, nullptr) {}
  // Lends the host's own pages to the device, as an end of copies. It needs `host_import`.
  Buffer(Device& device, void* pages, uint64_t size) : Buffer(device, size, Memory::Host, pages) {}
  // The device must have finished with the buffer.
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  // Throws unless the `size` bytes from `address` on lie in one live buffer.
  static Buffer& holding(Address address, uint64_t size = 0);

  Device& device() const { return device_; }
  VkBuffer handle() const { return handle_; }
  Memory memory() const { return kind_; }
  uint64_t size() const { return size_; }
  Address address() const { return address_; }
  uint64_t offset_of(Address address) const { return address - address_; }
  VkDeviceAddress device_address(Address address) const {
    return device_address_ + offset_of(address);
  }
  // Null where the host cannot see the memory.
  std::byte* mapped(Address address) const {
    return mapped_ != nullptr ? mapped_ + offset_of(address) : nullptr;
  }

  void note_use(int stream, Ticket ticket) {
    last_use_[stream].store(ticket, std::memory_order_relaxed);
  }
  // For each stream that has not finished with the buffer, the point when it will have.
  std::vector<Point> pending_uses() const;
  bool is_idle() const { return pending_uses().empty(); }

 private:
  Buffer(Device& device, uint64_t size, Memory memory, void* pages);

  void allocate();
  void import_pages(void* pages);
  void release();

  Device& device_;
  uint64_t size_;
  Memory kind_;
  Address address_ = 0;
  VkBuffer handle_ = VK_NULL_HANDLE;
  VkDeviceMemory memory_ = VK_NULL_HANDLE;
  VkDeviceAddress device_address_ = 0;
  std::byte* mapped_ = nullptr;
  std::array<std::atomic<Ticket>, kMaxStreams> last_use_{};
};

}  // namespace torch_ext::vulkan
