#include "csrc/vulkan/transfer.h"

#include <algorithm>
#include <cstring>

#include "csrc/vulkan/device.h"
#include "csrc/vulkan/stream_pool.h"
#include "csrc/vulkan/trace.h"

namespace torch_ext::vulkan {
namespace {

// Small enough that a part is still in the processor's cache when the host takes it.
constexpr uint64_t kPart = uint64_t{4} << 20;

// The use of a buffer of two parts: the device fills one while the host empties the other.
class Readback {
 public:
  explicit Readback(Device& device) {
    const std::scoped_lock lock(mutex_);
    // An interrupted download leaves its buffer busy.
    const auto usable = std::ranges::find_if(spare_, [&](const Buffer* spare) {
      return &spare->device() == &device && spare->is_idle();
    });
    buffer_ = usable != spare_.end() ? *usable : new Buffer(device, 2 * kPart, Memory::Host);
    std::erase(spare_, buffer_);
  }

  ~Readback() {
    const std::scoped_lock lock(mutex_);
    spare_.push_back(buffer_);
  }

  Readback(const Readback&) = delete;
  Readback& operator=(const Readback&) = delete;

  // Of the part that starts `at` bytes into the download.
  Address address(uint64_t at) const { return buffer_->address() + at % (2 * kPart); }
  const std::byte* bytes(uint64_t at) const { return buffer_->mapped(address(at)); }

 private:
  static inline std::mutex mutex_;
  static inline std::vector<Buffer*>& spare_ = *new std::vector<Buffer*>;

  Buffer* buffer_;
};

void download_staged(Stream& stream, std::byte* to, Address from, uint64_t size) {
  const Readback staging(stream.device());
  const auto part = [&](uint64_t at) { return std::min(size - at, kPart); };
  const auto request = [&](uint64_t at) {
    const Ticket ticket = stream.copy(Work::Download, staging.address(at), from + at, part(at));
    stream.flush(ticket);
    return ticket;
  };
  Ticket next = request(0);
  for (uint64_t at = 0; at < size; at += kPart) {
    const Ticket current = next;
    if (at + kPart < size) next = request(at + kPart);
    stream.wait(current);
    std::memcpy(to + at, staging.bytes(at), part(at));
  }
}

// The host copies mapped memory itself, so its clock times the transfer.
void copy_mapped(Work work, const Stream& stream, void* to, const void* from, uint64_t size) {
  const int64_t start = is_traced() ? host_time() : 0;
  std::memcpy(to, from, size);
  if (start == 0) return;
  Timeline::add({work, name_of(work), current_cause(), stream.device().index(), stream.id(), size,
                 start, start, host_time()});
}

}  // namespace

void upload(Device& device, Address to, const void* from, uint64_t size) {
  Stream& stream = device.stream();
  const Buffer& buffer = Buffer::holding(to, size);
  // A block that the allocator has recycled may still be in use by earlier work.
  if (buffer.mapped(to) != nullptr && buffer.is_idle() && !stream.recording()) {
    copy_mapped(Work::Upload, stream, buffer.mapped(to), from, size);
  } else {
    stream.stage(to, static_cast<const std::byte*>(from), size);
  }
}

void settle_upload(Device& device) {
  Stream& stream = device.stream();
  if (device.streams().has_side_streams() && !stream.recording()) stream.synchronize();
}

void download(Device& device, void* to, Address from, uint64_t size) {
  Stream& stream = device.stream();
  const Buffer& buffer = Buffer::holding(from, size);
  // The host reads uncached memory far more slowly than the device copies it.
  if (buffer.memory() == Memory::Host || device.capabilities().host_visible) {
    stream.synchronize();
    copy_mapped(Work::Download, stream, to, buffer.mapped(from), size);
  } else {
    download_staged(stream, static_cast<std::byte*>(to), from, size);
  }
}

}  // namespace torch_ext::vulkan
