#include "csrc/vulkan/buffer.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <bit>
#include <memory>
#include <sstream>

#include "csrc/vulkan/api.h"
#include "csrc/vulkan/device.h"
#include "csrc/vulkan/renderdoc.h"
#include "csrc/vulkan/stream_pool.h"

namespace torch_ext::vulkan {
namespace {

// An address is a tag, a slot and an offset. No processor maps addresses with the tag's bits.
constexpr int kOffsetBits = 39;
constexpr uint64_t kSlots = uint64_t{1} << 16;
constexpr Address kTag = Address{0x4080} << 48;

std::array<std::atomic<Buffer*>, kSlots> slots;

uint64_t slot_of(Address address) {
  return (address - kTag) >> kOffsetBits;
}

Address claim_address(Buffer* buffer) {
  static std::atomic<uint64_t> next = 0;
  for (uint64_t tries = 0; tries < kSlots; ++tries) {
    const uint64_t slot = next++ % kSlots;
    Buffer* none = nullptr;
    if (slots[slot].compare_exchange_strong(none, buffer)) return kTag + (slot << kOffsetBits);
  }
  throw OutOfMemory("too many buffers");
}

// A software driver's memory is the host's, where small pages slow strided and first accesses.
void ask_for_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] size_t size) {
#ifdef __linux__
  constexpr size_t kHugePage = size_t{2} << 20;
  if (std::align(kHugePage, kHugePage, memory, size) != nullptr) {
    madvise(memory, size / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace

Buffer::Buffer(Device& device, uint64_t size, Memory memory, void* pages)
    : device_(device), size_(size), kind_(memory) {
  const auto& has = device.capabilities();
  if (size > has.max_allocation || size >> kOffsetBits != 0 ||
      size > has.heap_sizes[static_cast<size_t>(memory)]) {
    throw OutOfMemory("above the device's limit for one allocation");
  }
  address_ = claim_address(this);
  try {
    pages != nullptr ? import_pages(pages) : allocate();
  } catch (const vk::SystemError& error) {
    release();
    throw OutOfMemory(error.what());
  }
}

Buffer::~Buffer() {
  release();
}

void Buffer::allocate() {
  using enum vk::BufferUsageFlagBits;
  const vk::Device device = device_.handle();
  const auto& has = device_.capabilities();
  auto usage = eStorageBuffer | eTransferSrc | eTransferDst;
  if (has.device_address) usage |= eShaderDeviceAddress;
  if (kind_ == Memory::Window || kind_ == Memory::Host) usage |= eUniformBuffer;
  handle_ = device.createBuffer({.size = size_, .usage = usage});

  const vk::MemoryAllocateFlagsInfo addressable{.flags =
                                                    vk::MemoryAllocateFlagBits::eDeviceAddress};
  memory_ =
      device.allocateMemory({.pNext = has.device_address ? &addressable : nullptr,
                             .allocationSize = device.getBufferMemoryRequirements(handle_).size,
                             .memoryTypeIndex = has.memory_types[static_cast<size_t>(kind_)]});
  device.bindBufferMemory(handle_, memory_, 0);
  if (has.device_address) device_address_ = device.getBufferAddress({.buffer = handle_});
  if (kind_ != Memory::Device || has.host_visible) {
    mapped_ = static_cast<std::byte*>(device.mapMemory(memory_, 0, VK_WHOLE_SIZE));
    if (has.is_software()) ask_for_huge_pages(mapped_, size_);
  }
  if (under_renderdoc()) {
    // A tensor's data_ptr() is this address plus its offset in the buffer.
    std::ostringstream name;
    name << (kind_ == Memory::Host ? "host memory" : "tensors") << " at 0x" << std::hex << address_;
    name_object(device, VK_OBJECT_TYPE_BUFFER, handle_, name.str());
  }
}

void Buffer::import_pages(void* pages) {
  using enum vk::BufferUsageFlagBits;
  constexpr auto kPages = vk::ExternalMemoryHandleTypeFlagBits::eHostAllocationEXT;
  const vk::Device device = device_.handle();
  const vk::ExternalMemoryBufferCreateInfo external{.handleTypes = kPages};
  handle_ = device.createBuffer(
      {.pNext = &external, .size = size_, .usage = eTransferSrc | eTransferDst});
  const uint32_t types = device.getMemoryHostPointerPropertiesEXT(kPages, pages).memoryTypeBits &
                         device.getBufferMemoryRequirements(handle_).memoryTypeBits &
                         device_.capabilities().coherent_types;
  if (types == 0) throw vk::InvalidExternalHandleError("no coherent memory type takes the pages");
  const vk::ImportMemoryHostPointerInfoEXT source{.handleType = kPages, .pHostPointer = pages};
  memory_ =
      device.allocateMemory({.pNext = &source,
                             .allocationSize = size_,
                             .memoryTypeIndex = static_cast<uint32_t>(std::countr_zero(types))});
  device.bindBufferMemory(handle_, memory_, 0);
}

std::vector<Point> Buffer::pending_uses() const {
  const StreamPool& streams = device_.streams();
  const int count = streams.has_side_streams() ? kMaxStreams : 1;
  std::vector<Point> points;
  for (int id = 0; id < count; ++id) {
    const Ticket ticket = last_use_[id].load(std::memory_order_relaxed);
    Stream* stream = ticket != 0 ? streams.find(id) : nullptr;
    if (stream != nullptr && !stream->has_finished(ticket)) points.push_back({stream, ticket});
  }
  return points;
}

void Buffer::release() {
  slots[slot_of(address_)] = nullptr;
  const vk::Device device = device_.handle();
  device.destroyBuffer(handle_);
  device.freeMemory(memory_);
}

Buffer& Buffer::holding(Address address, uint64_t size) {
  const uint64_t slot = slot_of(address);
  Buffer* buffer = slot < kSlots ? slots[slot].load(std::memory_order_acquire) : nullptr;
  if (buffer == nullptr || buffer->offset_of(address) + size > buffer->size_) {
    throw std::runtime_error("An operand lies outside device memory. Was its storage freed?");
  }
  return *buffer;
}

}  // namespace torch_ext::vulkan
