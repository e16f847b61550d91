// Places in a stream's order.
#pragma once

#include <cstdint>

namespace torch_ext::vulkan {

class Stream;

// A device's streams are numbered: the default one, the normal ones, then the urgent ones.
inline constexpr int kStreamsPerPriority = 32;
inline constexpr int kMaxStreams = 1 + 2 * kStreamsPerPriority;

// The value that a stream's timeline semaphore reaches when a batch ends.
using Ticket = uint64_t;

struct Point {
  Stream* stream;
  Ticket ticket;
};

}  // namespace torch_ext::vulkan
