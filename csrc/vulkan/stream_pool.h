// A device's streams, and the queues and spare batches that they share.
#pragma once

#include <array>

#include "csrc/vulkan/stream.h"

namespace torch_ext::vulkan {

class StreamPool {
 public:
  explicit StreamPool(Device& device);

  // The number of the calling thread's current stream on a device, which need not be open.
  static int& current(int device);
  static bool is_urgent(int id) { return id > kStreamsPerPriority; }

  // Opens the stream on first use. Throws if the device is lost.
  Stream& get(int id);
  // Null until the stream is open.
  Stream* find(int id) const { return streams_[id].load(std::memory_order_acquire); }
  // The streams of one priority take turns, so a program may ask for any number.
  Stream& next(bool urgent);
  bool has_side_streams() const { return has_side_streams_; }

  // As Stream's functions of these names, for all streams.
  void finish();
  void synchronize();
  void drain();

  std::unique_ptr<Batch> take_batch();
  void keep(std::unique_ptr<Batch> retired);

 private:
  Stream& open(int id);
  Queue& queue_for(int id);
  std::vector<Point> ends() const;

  Device& device_;
  std::vector<Queue> queues_;

  std::mutex opening_;
  std::array<std::atomic<Stream*>, kMaxStreams> streams_{};
  std::array<std::atomic<uint32_t>, 2> turns_{};
  std::atomic<bool> has_side_streams_ = false;

  std::mutex spare_mutex_;
  std::vector<std::unique_ptr<Batch>> spare_;
};

}  // namespace torch_ext::vulkan
