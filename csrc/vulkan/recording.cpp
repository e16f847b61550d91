#include "csrc/vulkan/recording.h"

#include <utility>

#include "csrc/vulkan/device.h"
#include "csrc/vulkan/stream.h"

namespace torch_ext::vulkan {

void Recording::join(Stream& stream) {
  if (&stream.device() != &device_) refuse("Work on a second device");
  if (!stream.divert(shared_from_this())) refuse("A stream of another capture");
  const std::scoped_lock lock(mutex_);
  if (std::ranges::find(streams_, &stream) == streams_.end()) streams_.push_back(&stream);
}

Batch& Recording::open_part() {
  constexpr uint32_t kPartCommands = 4096;
  if (parts_.empty() || parts_.back()->cost() >= device_.capabilities().max_cost ||
      parts_.back()->commands() >= kPartCommands) {
    parts_.push_back(std::make_unique<Batch>(device_, /*reusable=*/true));
    parts_.back()->begin(0, 0);
  }
  return *parts_.back();
}

Address Recording::reserve(uint64_t size) {
  const std::scoped_lock lock(mutex_);
  return reserved_.emplace_back(std::make_unique<Buffer>(device_, size, Memory::Device))->address();
}

void Recording::refuse(const std::string& request) {
  const std::string message =
      request + " cannot be captured. A graph holds one device's commands, and none of them runs " +
      "before the graph is replayed.";
  const std::scoped_lock lock(mutex_);
  if (refusal_.empty()) refusal_ = message;
  throw std::runtime_error(message);
}

void Recording::leave() {
  is_open_ = false;
  std::unique_lock lock(mutex_);
  const auto streams = std::exchange(streams_, {});
  lock.unlock();  // A stream takes its own lock first.
  for (Stream* stream : streams) stream->divert(nullptr);
}

void Recording::close() {
  leave();
  if (!refusal_.empty()) throw std::runtime_error("The capture has failed: " + refusal_);
  for (const auto& part : parts_) part->end();
}

void Recording::precede(Stream& stream) const {
  if (last_replay_.stream != nullptr) stream.follow(last_replay_);
}

void Recording::replay(Stream& stream) {
  precede(stream);
  for (const auto& part : parts_) last_replay_ = stream.execute({shared_from_this(), part.get()});
}

}  // namespace torch_ext::vulkan
