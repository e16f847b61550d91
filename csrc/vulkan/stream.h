// An ordered queue of work. It gathers commands into batches and decides when to submit them.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "csrc/vulkan/batch.h"

namespace torch_ext::vulkan {

// A point in a stream: the value that its timeline semaphore reaches when a batch ends.
using Ticket = uint64_t;

class Stream {
 public:
  Stream(Device& device, VkQueue queue);

  void launch(const Launch& launch);
  // Copies from the host in stream order. `from` may change as soon as this returns.
  void stage(Address to, const std::byte* from, uint64_t size);
  Ticket copy(Address to, Address from, uint64_t size);

  // The point after all work so far.
  Ticket mark();
  // Whether the device is past the ticket. Unlike query(), it submits nothing.
  bool has_finished(Ticket ticket);
  bool query(Ticket ticket);
  // Throws the first fault that a finished shader has reported since the last wait.
  void wait(Ticket ticket);
  void synchronize() { wait(mark()); }
  // Waits for all work, and keeps any fault for the next wait.
  void finish();
  // Finishes for good: the process is about to exit.
  void drain();

 private:
  using Lock = std::unique_lock<std::mutex>;

  Batch& open_batch(Lock& lock);
  void submit_if_full();
  void submit();
  void retire_finished();
  void await(Lock& lock, Ticket ticket);
  void submit_idle_batches();

  Device& device_;
  VkQueue queue_;
  VkSemaphore timeline_;

  std::mutex mutex_;
  Hazards hazards_;
  std::unique_ptr<Batch> open_;
  std::deque<std::unique_ptr<Batch>> running_;
  std::vector<std::unique_ptr<Batch>> spare_;
  Ticket submitted_ = 0;
  Ticket finished_ = 0;
  std::exception_ptr fault_;
  std::exception_ptr lost_;  // The driver failed. Nothing on this stream can be trusted again.

  std::condition_variable wake_submitter_;
  bool submitter_asleep_ = false;
  bool stopping_ = false;
  std::thread submitter_;
};

}  // namespace torch_ext::vulkan
