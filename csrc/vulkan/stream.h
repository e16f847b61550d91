// An ordered queue of work. It gathers commands into batches and decides when to submit them.
#pragma once

#include <bitset>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <string_view>
#include <thread>

#include "csrc/vulkan/batch.h"

namespace torch_ext::vulkan {

class Recording;

// A hardware queue. Several streams may share it.
struct Queue {
  VkQueue handle;
  std::mutex mutex;
};

class Stream {
 public:
  static constexpr std::string_view kHostWait =
      "A wait for the device, as in item(), cpu(), nonzero() or synchronize(),";

  Stream(Device& device, int id, Queue& queue);

  Device& device() const { return device_; }
  int id() const { return id_; }

  // Work above the device's max_cost is cut into several commands.
  void launch(const Launch& launch);
  Ticket copy(Work work, Address to, Address from, uint64_t size);
  // Copies from the host in stream order. `from` may change as soon as this returns.
  void stage(Address to, const std::byte* from, uint64_t size);

  // Submits a reusable batch, and gives the point after it.
  Point execute(std::shared_ptr<const Batch> reusable);

  // Sends the commands above to the recording, or with null to the device again. False, and without
  // effect, if another recording has the stream.
  bool divert(std::shared_ptr<Recording> recording);
  std::shared_ptr<Recording> recording();
  void refuse_if_diverted(std::string_view request);

  // A point after all work so far. Later work may join its batch, and so delay it.
  Point mark();
  // The point right after all work so far. `time`, if given, is set once the point is reached.
  Point record(std::shared_ptr<Timestamp> time = nullptr);
  // Later work starts only after the point. The host waits only for a point of another device.
  void follow(Point point);

  // Whether the device is past the ticket. Unlike query(), it submits nothing and never throws.
  bool has_finished(Ticket ticket);
  bool query(Ticket ticket);
  void flush(Ticket ticket);
  void finish(Ticket ticket);
  // Throws the first unreported fault of a finished shader, here or on a stream that this follows.
  void throw_fault();
  // Finishes, and then throws any fault.
  void wait(Ticket ticket);
  void synchronize() { wait(mark().ticket); }
  // Finishes for good: the process is about to exit.
  void drain();

 private:
  using Lock = std::unique_lock<std::mutex>;

  Batch& open_batch(Lock& lock);
  template <class Command>
  void add(Lock& lock, const Command& command);
  void leave_open();
  Point end_of_work();
  void submit();
  void retire_finished();
  void block_until(Ticket ticket) const;
  void submit_idle_batches();

  Device& device_;
  int id_;
  Queue& queue_;
  VkSemaphore timeline_;

  std::mutex mutex_;
  Hazards hazards_;
  std::unique_ptr<Batch> open_;
  std::deque<std::unique_ptr<Batch>> running_;
  std::vector<Point> awaited_;  // What the next submission waits for: one point for each stream.
  std::bitset<kMaxStreams> followed_;
  Ticket submitted_ = 0;
  std::atomic<Ticket> finished_ = 0;
  std::exception_ptr fault_;
  std::shared_ptr<Recording> recording_;
  std::atomic<bool> is_diverted_ = false;  // Spares every allocation the lock.

  std::condition_variable wake_submitter_;
  bool submitter_asleep_ = false;
  bool stopping_ = false;
  std::thread submitter_;
};

}  // namespace torch_ext::vulkan
