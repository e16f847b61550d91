#include "csrc/vulkan/transfer.h"

#include <array>
#include <cstring>

#include "csrc/vulkan/device.h"
#include "csrc/vulkan/stream.h"
#include "csrc/vulkan/trace.h"

namespace torch_ext::vulkan {
namespace {

constexpr uint64_t kHalf = uint64_t{8} << 20;

// The device fills one half of the buffer while the host empties the other.
struct Readback {
  std::mutex mutex;
  Buffer* buffer = nullptr;
};

void download_staged(Device& device, std::byte* to, Address from, uint64_t size) {
  static std::array<Readback, kMaxDevices> readbacks;
  auto& [mutex, buffer] = readbacks[device.index()];
  const std::scoped_lock lock(mutex);
  if (buffer == nullptr) buffer = new Buffer(device, 2 * kHalf, Memory::Host);

  Stream& stream = device.stream();
  const auto staging = [&, base = buffer->address()](uint64_t at) {
    return base + at % (2 * kHalf);
  };
  const auto part = [&](uint64_t at) { return std::min(size - at, kHalf); };
  Ticket next = stream.copy(staging(0), from, part(0));
  for (uint64_t at = 0; at < size; at += kHalf) {
    const Ticket current = next;
    const uint64_t ahead = at + kHalf;
    if (ahead < size) next = stream.copy(staging(ahead), from + ahead, part(ahead));
    stream.wait(current);
    std::memcpy(to + at, buffer->mapped(staging(at)), part(at));
  }
}

// The host copies mapped memory itself, so its clock times the transfer.
void copy_mapped(Work work, const Device& device, void* to, const void* from, uint64_t size) {
  const int64_t start = is_traced() ? host_time() : 0;
  std::memcpy(to, from, size);
  if (start == 0) return;
  Timeline::add(
      {work, name_of(work), current_cause(), device.index(), size, start, start, host_time()});
}

}  // namespace

void upload(Device& device, Address to, const void* from, uint64_t size) {
  const Buffer& buffer = Buffer::holding(to, size);
  // A block that the allocator has recycled may still be in use by earlier work.
  if (buffer.mapped(to) != nullptr && device.stream().has_finished(buffer.last_use)) {
    copy_mapped(Work::Upload, device, buffer.mapped(to), from, size);
  } else {
    device.stream().stage(to, static_cast<const std::byte*>(from), size);
  }
}

void download(Device& device, void* to, Address from, uint64_t size) {
  const Buffer& buffer = Buffer::holding(from, size);
  if (buffer.mapped(from) != nullptr) {
    device.stream().synchronize();
    copy_mapped(Work::Download, device, to, buffer.mapped(from), size);
  } else {
    download_staged(device, static_cast<std::byte*>(to), from, size);
  }
}

}  // namespace torch_ext::vulkan
