// Commands that streams have diverted into reusable command buffers instead of running them.
#pragma once

#include <mutex>
#include <string>

#include "csrc/vulkan/batch.h"

namespace torch_ext::vulkan {

class Recording : public std::enable_shared_from_this<Recording> {
 public:
  // The allocator serves the diverted streams from the memory pool with this number.
  Recording(Device& device, uint64_t pool) : device_(device), pool_(pool) {}

  Device& device() const { return device_; }
  uint64_t pool() const { return pool_; }
  bool is_open() const { return is_open_; }

  // Diverts the stream until close(). The streams' commands form one sequence, in the host's order.
  void join(Stream& stream);

  // Calls `command` with the batch that takes the next command, and with its hazards.
  template <class Command>
  void add(const Command& command) {
    const std::scoped_lock lock(mutex_);
    command(open_part(), hazards_);
  }

  // Device memory that lives as long as the commands do.
  Address reserve(uint64_t size);

  // Throws, and so will close(): whatever asked has been left half recorded.
  [[noreturn]] void refuse(const std::string& request);
  // Gives the streams back.
  void leave();
  // Leaves, and makes the commands ready to run.
  void close();
  // Runs the commands after the stream's work so far, and after any earlier replay.
  void replay(Stream& stream);
  // Orders the stream after the last replay, as anything must be that writes reserved memory.
  void precede(Stream& stream) const;

 private:
  Batch& open_part();

  Device& device_;
  uint64_t pool_;
  std::atomic<bool> is_open_ = true;

  std::mutex mutex_;
  std::vector<Stream*> streams_;
  std::string refusal_;
  Hazards hazards_;
  std::vector<std::unique_ptr<Buffer>> reserved_;
  std::vector<std::unique_ptr<Batch>> parts_;  // Each is short enough for one submission.
  Point last_replay_{};
};

}  // namespace torch_ext::vulkan
