#include "csrc/vulkan/stream_pool.h"

#include "csrc/vulkan/api.h"
#include "csrc/vulkan/device.h"

namespace torch_ext::vulkan {

StreamPool::StreamPool(Device& device) : device_(device), queues_(device.capabilities().queues) {
  for (uint32_t k = 0; k < queues_.size(); ++k) {
    queues_[k].handle = vk::Device(device.handle()).getQueue(device.capabilities().queue_family, k);
  }
  streams_[0] = new Stream(device, 0, queues_.front());
}

int& StreamPool::current(int device) {
  thread_local std::array<int, kMaxDevices> ids{};
  return ids[device];
}

// The first queue is the default stream's, and the last one has the higher priority.
Queue& StreamPool::queue_for(int id) {
  if (is_urgent(id) || queues_.size() <= 2) return queues_.back();
  return queues_[1 + (id - 1) % (queues_.size() - 2)];
}

Stream& StreamPool::open(int id) {
  const std::scoped_lock lock(opening_);
  if (Stream* stream = find(id)) return *stream;
  auto* stream = new Stream(device_, id, queue_for(id));
  // Blocking uploads did not wait while the default stream was alone: see settle_upload().
  has_side_streams_ = true;
  stream->follow(find(0)->mark());
  streams_[id] = stream;
  return *stream;
}

Stream& StreamPool::get(int id) {
  device_.throw_if_lost();
  Stream* stream = find(id);
  return stream != nullptr ? *stream : open(id);
}

Stream& StreamPool::next(bool urgent) {
  const int level = urgent ? 1 : 0;
  return get(1 + level * kStreamsPerPriority + turns_[level]++ % kStreamsPerPriority);
}

std::vector<Point> StreamPool::ends() const {
  std::vector<Point> points;
  for (Stream* stream : streams_) {
    if (stream == nullptr) continue;
    points.push_back(stream->mark());
    stream->flush(points.back().ticket);
  }
  return points;
}

void StreamPool::finish() {
  for (const auto& [stream, ticket] : ends()) stream->finish(ticket);
}

void StreamPool::synchronize() {
  device_.stream().refuse_if_diverted(Stream::kHostWait);
  finish();
  for (Stream* stream : streams_) {
    if (stream != nullptr) stream->throw_fault();
  }
}

void StreamPool::drain() {
  for (Stream* stream : streams_) {
    if (stream != nullptr) stream->drain();
  }
}

std::unique_ptr<Batch> StreamPool::take_batch() {
  const std::scoped_lock lock(spare_mutex_);
  if (spare_.empty()) return std::make_unique<Batch>(device_);
  auto batch = std::move(spare_.back());
  spare_.pop_back();
  return batch;
}

void StreamPool::keep(std::unique_ptr<Batch> retired) {
  const std::scoped_lock lock(spare_mutex_);
  spare_.push_back(std::move(retired));
}

}  // namespace torch_ext::vulkan
