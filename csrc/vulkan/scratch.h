// Mapped memory that a batch lends to its commands, and takes back as a whole.
#pragma once

#include <memory>
#include <vector>

#include "csrc/vulkan/buffer.h"

namespace torch_ext::vulkan {

class Scratch {
 public:
  // `chunk` is the most that one call of put() takes.
  Scratch(Device& device, Memory memory, uint64_t chunk)
      : device_(device), memory_(memory), chunk_(chunk) {}

  // The address of a copy, at which any kind of descriptor may start.
  Address put(const void* bytes, uint64_t size);
  uint64_t used() const { return used_; }
  void clear() { used_ = 0; }

 private:
  Device& device_;
  Memory memory_;
  uint64_t chunk_;
  std::vector<std::unique_ptr<Buffer>> chunks_;
  uint64_t used_ = 0;  // Counted through all chunks.
};

}  // namespace torch_ext::vulkan
