// Division by multiplication, for divide_by_size() in shaders/lib/loop.glsl.
#pragma once

#include <bit>
#include <cstdint>

namespace torch_ext::kernels {

// Granlund and Montgomery's multiplier.
inline uint32_t reciprocal_of(uint64_t size) {
  return static_cast<uint32_t>(((std::bit_ceil(size) - size) << 32) / size + 1);
}

}  // namespace torch_ext::kernels
