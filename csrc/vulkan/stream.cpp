#include "csrc/vulkan/stream.h"

#include <chrono>
#include <cstring>
#include <utility>

#include "csrc/vulkan/api.h"
#include "csrc/vulkan/device.h"
#include "csrc/vulkan/renderdoc.h"

namespace torch_ext::vulkan {
namespace {

// A few milliseconds of work for the slowest GPU, far below the watchdog's two seconds.
constexpr uint64_t kBatchBytes = uint64_t{16} << 20;
constexpr uint32_t kBatchCommands = 256;
constexpr size_t kMaxRunningBatches = 16;
constexpr auto kSubmitterPeriod = std::chrono::microseconds(250);

}  // namespace

Stream::Stream(Device& device, VkQueue queue) : device_(device), queue_(queue) {
  const vk::SemaphoreTypeCreateInfo timeline{.semaphoreType = vk::SemaphoreType::eTimeline};
  timeline_ = vk::Device(device.handle()).createSemaphore({.pNext = &timeline});
  submitter_ = std::thread(&Stream::submit_idle_batches, this);
}

Batch& Stream::open_batch(Lock& lock) {
  if (lost_) std::rethrow_exception(lost_);
  while (!open_ && running_.size() >= kMaxRunningBatches) await(lock, running_.front()->ticket());
  if (open_) return *open_;
  if (spare_.empty()) retire_finished();
  if (spare_.empty()) spare_.push_back(std::make_unique<Batch>(device_));
  spare_.back()->begin(submitted_ + 1);
  open_ = std::move(spare_.back());
  spare_.pop_back();
  return *open_;
}

void Stream::submit_if_full() {
  if (open_->bytes() >= kBatchBytes || open_->commands() >= kBatchCommands) {
    submit();
  } else if (std::exchange(submitter_asleep_, false)) {
    wake_submitter_.notify_one();
  }
}

void Stream::submit() {
  const Ticket ticket = submitted_ = open_->ticket();
  running_.push_back(std::move(open_));
  try {
    const vk::CommandBuffer commands = running_.back()->end();
    const vk::Semaphore timeline = timeline_;
    const auto values = vk::TimelineSemaphoreSubmitInfo().setSignalSemaphoreValues(ticket);
    vk::Queue(queue_).submit(
        vk::SubmitInfo{.pNext = &values}.setCommandBuffers(commands).setSignalSemaphores(timeline));
  } catch (const vk::SystemError&) {
    lost_ = std::current_exception();
  }
}

void Stream::retire_finished() {
  if (running_.empty() || lost_) return;
  try {
    finished_ = vk::Device(device_.handle()).getSemaphoreCounterValue(timeline_);
  } catch (const vk::SystemError&) {
    lost_ = std::current_exception();
  }
  while (!running_.empty() && running_.front()->ticket() <= finished_) {
    if (auto fault = running_.front()->retire(); !fault_) fault_ = std::move(fault);
    spare_.push_back(std::move(running_.front()));
    running_.pop_front();
  }
}

void Stream::await(Lock& lock, Ticket ticket) {
  if (ticket > submitted_ && open_) submit();
  if (ticket > finished_ && !lost_) {
    const vk::Semaphore timeline = timeline_;
    const auto info = vk::SemaphoreWaitInfo().setSemaphores(timeline).setValues(ticket);
    lock.unlock();
    std::ignore = vk::Device(device_.handle()).waitSemaphores(&info, UINT64_MAX);
    lock.lock();
    retire_finished();  // This also meets any error that ended the wait.
  }
  if (lost_) std::rethrow_exception(lost_);
}

// Submits the open batch once the host has stopped adding to it, or the device has run dry.
void Stream::submit_idle_batches() {
  Lock lock(mutex_);
  while (!stopping_) {
    const Ticket submitted = submitted_;
    const uint32_t commands = open_ ? open_->commands() : 0;
    wake_submitter_.wait_for(lock, kSubmitterPeriod);
    retire_finished();
    if (submitted_ != submitted) continue;
    if (!open_) {
      submitter_asleep_ = true;
      wake_submitter_.wait(lock, [&] { return !submitter_asleep_ || stopping_; });
    } else if (open_->commands() == commands || running_.empty()) {
      // In a capture, each submission would cut the open labels in two.
      if (!is_capturing()) submit();
    }
  }
}

void Stream::launch(const Launch& launch) {
  Lock lock(mutex_);
  open_batch(lock).dispatch(launch, hazards_);
  submit_if_full();
}

void Stream::stage(Address to, const std::byte* from, uint64_t size) {
  for (uint64_t done = 0; done < size; done += Batch::kMaxBorrow) {
    const uint64_t part = std::min(size - done, Batch::kMaxBorrow);
    Lock lock(mutex_);
    Batch& batch = open_batch(lock);
    const Address staging = batch.borrow(part);
    std::memcpy(Buffer::holding(staging).mapped(staging), from + done, part);
    batch.copy(to + done, staging, part, hazards_);
    submit_if_full();
  }
}

Ticket Stream::copy(Address to, Address from, uint64_t size) {
  Lock lock(mutex_);
  Batch& batch = open_batch(lock);
  batch.copy(to, from, size, hazards_);
  submit_if_full();
  return batch.ticket();
}

Ticket Stream::mark() {
  const Lock lock(mutex_);
  return open_ ? open_->ticket() : submitted_;
}

bool Stream::has_finished(Ticket ticket) {
  const Lock lock(mutex_);
  if (ticket > finished_ && ticket <= submitted_) retire_finished();
  if (lost_) std::rethrow_exception(lost_);
  return ticket <= finished_;
}

bool Stream::query(Ticket ticket) {
  if (const Lock lock(mutex_); ticket > submitted_ && open_) submit();
  return has_finished(ticket);
}

void Stream::wait(Ticket ticket) {
  Lock lock(mutex_);
  await(lock, ticket);
  if (fault_) std::rethrow_exception(std::exchange(fault_, nullptr));
}

void Stream::finish() {
  const Ticket ticket = mark();
  Lock lock(mutex_);
  await(lock, ticket);
}

void Stream::drain() {
  if (const Lock lock(mutex_); std::exchange(stopping_, true)) return;
  wake_submitter_.notify_one();
  submitter_.join();
  finish();
}

}  // namespace torch_ext::vulkan
