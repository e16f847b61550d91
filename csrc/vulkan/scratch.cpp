#include "csrc/vulkan/scratch.h"

#include <cstring>

namespace torch_ext::vulkan {

Address Scratch::put(const void* bytes, uint64_t size) {
  constexpr uint64_t kAlignment = 256;  // The most that a driver may ask for.
  uint64_t start = (used_ + kAlignment - 1) / kAlignment * kAlignment;
  if (start % chunk_ + size > chunk_) start += chunk_ - start % chunk_;
  if (start / chunk_ == chunks_.size()) {
    try {
      chunks_.push_back(std::make_unique<Buffer>(device_, chunk_, memory_));
    } catch (const OutOfMemory&) {  // Tensors may have filled the device.
      chunks_.push_back(std::make_unique<Buffer>(device_, chunk_, Memory::Host));
    }
  }
  used_ = start + size;
  const Buffer& buffer = *chunks_[start / chunk_];
  const Address address = buffer.address() + start % chunk_;
  std::memcpy(buffer.mapped(address), bytes, size);
  return address;
}

}  // namespace torch_ext::vulkan
