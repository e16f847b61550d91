// One command buffer, with the host memory that its commands borrow.
#pragma once

#include <algorithm>
#include <exception>
#include <memory>
#include <span>
#include <vector>

#include "csrc/vulkan/hazards.h"
#include "csrc/vulkan/pipeline.h"
#include "csrc/vulkan/scratch.h"

namespace torch_ext::vulkan {

class BatchTrace;
enum class Work : uint8_t;

// The bytes that a shader may touch through one slot, and the one that it calls offset 0.
struct Slot {
  Range range;
  Address origin;
};

struct Launch {
  const Pipeline& pipeline;
  std::span<const Slot> slots;  // The outputs, then the inputs.
  std::span<const uint32_t> arguments;
  uint32_t groups;
  // The traffic and the multiply-adds, which stand in for the launch's duration.
  uint64_t bytes;
  uint64_t arithmetic = 0;
  const Footprint* footprint = nullptr;  // If given, it covers the slots.

  // In bytes of traffic that would take as long.
  uint64_t cost() const {
    constexpr uint64_t kMultiplyAddsPerByte = 16;
    return std::max(bytes, arithmetic / kMultiplyAddsPerByte);
  }
};

// A launch's workgroups. GROUP in shaders/lib/addressing.glsl numbers them row by row.
struct Grid {
  uint32_t columns;
  uint32_t rows;
  bool is_cut;  // Only `row` is meant.
  uint32_t row = 0;
};

// A reading of the device's clock.
struct Timestamp {
  uint64_t ticks = 0;
};

class Batch {
 public:
  // The most that one call of borrow() gives.
  static constexpr uint64_t kMaxBorrow = uint64_t{4} << 20;

  // A reusable batch is never submitted. Other batches execute it, any number of times.
  explicit Batch(Device& device, bool reusable = false);
  ~Batch();

  // Whether a reusable batch names the buffer, which must then outlive it.
  static bool is_held(const Buffer& buffer);

  void begin(int stream, Ticket ticket);
  void dispatch(const Launch& launch, const Grid& grid, Hazards& hazards);
  void copy(Work work, Address to, Address from, uint64_t size, Hazards& hazards);
  void execute(std::shared_ptr<const Batch> reusable, Hazards& hazards);
  // Call last. retire() sets `time` to when the commands so far had finished.
  void time_end(std::shared_ptr<Timestamp> time);
  // A copy in host memory that stays untouched until the batch has finished.
  Address borrow(const void* bytes, uint64_t size) { return staging_.put(bytes, size); }
  VkCommandBuffer end();
  // Call once the device has finished. Gives the first fault that a shader reported, if any.
  std::exception_ptr retire();

  Ticket ticket() const { return ticket_; }
  uint32_t commands() const { return commands_; }
  uint64_t cost() const { return cost_; }
  uint64_t borrowed() const { return staging_.used(); }

 private:
  struct Status {
    uint32_t* code;
    const Pipeline* pipeline;
  };

  template <class Record>
  void record(Work work, const char* name, uint64_t bytes, const Record& command);
  Buffer& use(const Range& range);
  void bind_descriptors(const Pipeline& pipeline, std::span<const Range> ranges);

  Device& device_;
  bool reusable_;
  VkCommandPool pool_;
  VkCommandBuffer buffer_;
  const Pipeline* bound_ = nullptr;
  int stream_ = 0;
  Ticket ticket_ = 0;
  uint32_t commands_ = 0;
  uint64_t cost_ = 0;
  Scratch staging_;
  Scratch arguments_;  // Every workgroup reads them, which must not cross the bus.
  std::vector<Status> statuses_;
  std::vector<Buffer*> held_;  // By a reusable batch.
  std::vector<std::shared_ptr<const Batch>> executed_;
  VkQueryPool clock_ = VK_NULL_HANDLE;
  std::shared_ptr<Timestamp> end_time_;
  std::unique_ptr<BatchTrace> trace_;  // Null until a tool has watched this batch.
};

}  // namespace torch_ext::vulkan
