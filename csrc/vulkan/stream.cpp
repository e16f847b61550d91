#include "csrc/vulkan/stream.h"

#include <chrono>
#include <utility>

#include "csrc/vulkan/api.h"
#include "csrc/vulkan/device.h"
#include "csrc/vulkan/recording.h"
#include "csrc/vulkan/renderdoc.h"
#include "csrc/vulkan/stream_pool.h"
#include "csrc/vulkan/trace.h"
#include "csrc/vulkan/waiting.h"

namespace torch_ext::vulkan {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kBatchCommands = 256;
constexpr size_t kMaxRunningBatches = 16;
constexpr auto kSubmitterPeriod = 250us;
// A thread that has slept in the driver wakes later than a small operator ends.
constexpr auto kPolling = 100us;
constexpr std::chrono::nanoseconds kWaitStep = 50ms;

// Long beside a submission, and at most a few milliseconds, far below the watchdog's two seconds.
uint64_t batch_cost(const Capabilities& has) {
  return std::max(uint64_t{16} << 20, has.max_cost / 64);
}

uint64_t divide_up(uint64_t total, uint64_t size) {
  return (total + size - 1) / size;
}

}  // namespace

Stream::Stream(Device& device, int id, Queue& queue) : device_(device), id_(id), queue_(queue) {
  const vk::SemaphoreTypeCreateInfo timeline{.semaphoreType = vk::SemaphoreType::eTimeline};
  timeline_ = vk::Device(device.handle()).createSemaphore({.pNext = &timeline});
  submitter_ = std::thread(&Stream::submit_idle_batches, this);
}

Batch& Stream::open_batch(Lock& lock) {
  device_.throw_if_lost();
  if (!open_) retire_finished();
  while (!open_ && running_.size() >= kMaxRunningBatches) {
    const Ticket oldest = running_.front()->ticket();
    lock.unlock();
    finish(oldest);
    lock.lock();
  }
  if (open_) return *open_;
  auto batch = device_.streams().take_batch();
  batch->begin(id_, submitted_ + 1);
  open_ = std::move(batch);
  return *open_;
}

// Waking a thread costs more than a submission, so only a batch that stays open does it.
void Stream::leave_open() {
  if (std::exchange(submitter_asleep_, false)) wake_submitter_.notify_one();
}

template <class Command>
void Stream::add(Lock& lock, const Command& command) {
  if (recording_) [[unlikely]] {
    return recording_->add(command);
  }
  command(open_batch(lock), hazards_);
  const bool is_full = open_->cost() >= batch_cost(device_.capabilities()) ||
                       open_->commands() >= kBatchCommands ||
                       open_->borrowed() >= Batch::kMaxBorrow;
  is_full ? submit() : leave_open();
}

void Stream::submit() {
  const Ticket ticket = submitted_ = open_->ticket();
  running_.push_back(std::move(open_));
  std::vector<vk::Semaphore> semaphores;
  std::vector<Ticket> tickets;
  for (const Point& point : std::exchange(awaited_, {})) {
    semaphores.emplace_back(point.stream->timeline_);
    tickets.push_back(point.ticket);
  }
  const std::vector<vk::PipelineStageFlags> stages(tickets.size(),
                                                   vk::PipelineStageFlagBits::eAllCommands);
  // A point that a lost device never took must not be waited for.
  if (device_.is_lost()) return;
  try {
    const vk::CommandBuffer commands = running_.back()->end();
    const vk::Semaphore timeline = timeline_;
    const auto values =
        vk::TimelineSemaphoreSubmitInfo().setWaitSemaphoreValues(tickets).setSignalSemaphoreValues(
            ticket);
    const std::scoped_lock lock(queue_.mutex);
    vk::Queue(queue_.handle)
        .submit(vk::SubmitInfo{.pNext = &values}
                    .setWaitSemaphores(semaphores)
                    .setWaitDstStageMask(stages)
                    .setCommandBuffers(commands)
                    .setSignalSemaphores(timeline));
  } catch (const vk::SystemError& error) {
    device_.lose(error.what());
  }
}

void Stream::retire_finished() {
  if (running_.empty() || device_.is_lost()) return;
  Ticket reached = 0;
  try {
    reached = vk::Device(device_.handle()).getSemaphoreCounterValue(timeline_);
  } catch (const vk::SystemError& error) {
    return device_.lose(error.what());
  }
  // Some drivers report a loss only by ending every wait.
  if (reached > submitted_) return device_.lose("a semaphore ran past the submitted work");
  while (!running_.empty() && running_.front()->ticket() <= reached) {
    if (auto fault = running_.front()->retire(); !fault_) fault_ = std::move(fault);
    device_.streams().keep(std::move(running_.front()));
    running_.pop_front();
  }
  finished_ = reached;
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

// The workgroups form a grid. If they are too much work for one command, each row is a command.
void Stream::launch(const Launch& launch) {
  const Capabilities& has = device_.capabilities();
  const uint64_t cost = launch.cost();
  constexpr uint64_t kMaxRows = 65535;
  Grid grid{.columns = launch.groups, .rows = 1, .is_cut = cost > has.max_cost};
  if (grid.is_cut || launch.groups > has.max_groups_x) {
    const uint64_t rows = std::max(divide_up(launch.groups, has.max_groups_x),
                                   std::min(divide_up(cost, has.max_cost), kMaxRows));
    grid.columns = divide_up(launch.groups, rows);
    grid.rows = divide_up(launch.groups, grid.columns);
  }
  Lock lock(mutex_);
  do {
    add(lock, [&](Batch& batch, Hazards& hazards) { batch.dispatch(launch, grid, hazards); });
  } while (grid.is_cut && ++grid.row < grid.rows);
}

Ticket Stream::copy(Work work, Address to, Address from, uint64_t size) {
  const uint64_t most = device_.capabilities().max_cost / 2;
  Lock lock(mutex_);
  for (uint64_t done = 0; done < size; done += most) {
    add(lock, [&](Batch& batch, Hazards& hazards) {
      batch.copy(work, to + done, from + done, std::min(size - done, most), hazards);
    });
  }
  return end_of_work().ticket;
}

void Stream::stage(Address to, const std::byte* from, uint64_t size) {
  for (uint64_t done = 0; done < size; done += Batch::kMaxBorrow) {
    const uint64_t part = std::min(size - done, Batch::kMaxBorrow);
    Lock lock(mutex_);
    add(lock, [&](Batch& batch, Hazards& hazards) {
      batch.copy(Work::Upload, to + done, batch.borrow(from + done, part), part, hazards);
    });
  }
}

Point Stream::execute(std::shared_ptr<const Batch> reusable) {
  Lock lock(mutex_);
  open_batch(lock).execute(std::move(reusable), hazards_);
  submit();
  return end_of_work();
}

bool Stream::divert(std::shared_ptr<Recording> recording) {
  const Lock lock(mutex_);
  if (recording && recording_ && recording != recording_) return false;
  is_diverted_ = recording != nullptr;
  recording_ = std::move(recording);
  return true;
}

std::shared_ptr<Recording> Stream::recording() {
  if (!is_diverted_) return nullptr;
  const Lock lock(mutex_);
  return recording_;
}

void Stream::refuse_if_diverted(std::string_view request) {
  if (const auto diverter = recording()) diverter->refuse(std::string(request));
}

Point Stream::end_of_work() {
  return {this, open_ ? open_->ticket() : submitted_};
}

Point Stream::mark() {
  const Lock lock(mutex_);
  return end_of_work();
}

Point Stream::record(std::shared_ptr<Timestamp> time) {
  Lock lock(mutex_);
  if (time) open_batch(lock).time_end(std::move(time));
  if (open_) submit();
  device_.throw_if_lost();
  return end_of_work();
}

void Stream::follow(Point point) {
  Stream& leader = *point.stream;
  if (&leader == this) return;
  if (&leader.device_ != &device_) return leader.finish(point.ticket);
  // A queue may stall for good on a wait that comes before its signal.
  leader.flush(point.ticket);
  const bool reached = leader.has_finished(point.ticket);
  Lock leader_lock(leader.mutex_);
  const auto inherited = leader.followed_;
  leader_lock.unlock();

  Lock lock(mutex_);
  followed_ |= inherited;
  followed_.set(leader.id_);
  if (reached) return;
  if (open_ && open_->commands() > 0) submit();
  // Even if no work comes, this stream's next point must lie after the leader's.
  open_batch(lock);
  leave_open();
  const auto known = std::ranges::find(awaited_, &leader, &Point::stream);
  if (known == awaited_.end()) return awaited_.push_back(point);
  known->ticket = std::max(known->ticket, point.ticket);
}

bool Stream::has_finished(Ticket ticket) {
  if (ticket <= finished_) return true;
  const Lock lock(mutex_);
  if (ticket <= submitted_) retire_finished();
  return ticket <= finished_;
}

bool Stream::query(Ticket ticket) {
  flush(ticket);
  const bool finished = has_finished(ticket);
  device_.throw_if_lost();
  return finished;
}

void Stream::flush(Ticket ticket) {
  const Lock lock(mutex_);
  if (ticket > submitted_) submit();
}

// Returns after a short while at most. An error here shows again when the timeline is next read.
void Stream::block_until(Ticket ticket) const {
  const vk::Device device = device_.handle();
  const vk::Semaphore timeline = timeline_;
  const auto deadline = std::chrono::steady_clock::now() + kPolling;
  do {
    Ticket reached = 0;
    const vk::Result result = device.getSemaphoreCounterValue(timeline, &reached);
    if (result != vk::Result::eSuccess || reached >= ticket) return;
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < deadline);
  const auto info = vk::SemaphoreWaitInfo().setSemaphores(timeline).setValues(ticket);
  const vk::Result result = device.waitSemaphores(&info, kWaitStep.count());
  if (result == vk::Result::eErrorDeviceLost) device_.lose("a wait failed");
}

void Stream::finish(Ticket ticket) {
  if (query(ticket)) return;
  wait_in_steps([this, ticket] {
    block_until(ticket);
    return has_finished(ticket) || device_.is_lost();
  });
  device_.throw_if_lost();
}

void Stream::throw_fault() {
  Lock lock(mutex_);
  if (fault_) std::rethrow_exception(std::exchange(fault_, nullptr));
  const auto followed = followed_;
  lock.unlock();
  if (followed.none()) return;
  for (int id = 0; id < kMaxStreams; ++id) {
    if (!followed[id]) continue;
    Stream& leader = *device_.streams().find(id);
    const Lock leader_lock(leader.mutex_);
    leader.retire_finished();
    if (leader.fault_) std::rethrow_exception(std::exchange(leader.fault_, nullptr));
  }
}

void Stream::wait(Ticket ticket) {
  refuse_if_diverted(kHostWait);
  finish(ticket);
  throw_fault();
}

void Stream::drain() {
  if (const Lock lock(mutex_); std::exchange(stopping_, true)) return;
  wake_submitter_.notify_one();
  submitter_.join();
  const Ticket last = mark().ticket;
  flush(last);
  while (!has_finished(last) && !device_.is_lost()) block_until(last);
}

}  // namespace torch_ext::vulkan
