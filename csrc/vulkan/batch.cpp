#include "csrc/vulkan/batch.h"

#include <array>
#include <cstring>
#include <mutex>
#include <set>

#include "csrc/vulkan/api.h"
#include "csrc/vulkan/batch_trace.h"
#include "csrc/vulkan/device.h"

namespace torch_ext::vulkan {
namespace {

using Stage = vk::PipelineStageFlagBits;
using Access = vk::AccessFlagBits;

constexpr auto kWorkStages = Stage::eComputeShader | Stage::eTransfer;
constexpr auto kWrites = Access::eShaderWrite | Access::eTransferWrite;
constexpr auto kReads = Access::eShaderRead | Access::eTransferRead;

constexpr uint64_t kArgumentChunk = uint64_t{128} << 10;

std::mutex holds_mutex;
auto& holds = *new std::multiset<const Buffer*>;

void barrier(vk::CommandBuffer commands, vk::PipelineStageFlags stages, vk::AccessFlags access) {
  const vk::MemoryBarrier memory{.srcAccessMask = kWrites, .dstAccessMask = access};
  commands.pipelineBarrier(kWorkStages, stages, {}, memory, {}, {});
}

}  // namespace

Batch::Batch(Device& device, bool reusable)
    : device_(device),
      reusable_(reusable),
      staging_(device, Memory::Host, kMaxBorrow),
      arguments_(device, Memory::Window, kArgumentChunk) {
  const vk::Device owner = device.handle();
  pool_ = owner.createCommandPool({.flags = vk::CommandPoolCreateFlagBits::eTransient,
                                   .queueFamilyIndex = device.capabilities().queue_family});
  const auto level =
      reusable ? vk::CommandBufferLevel::eSecondary : vk::CommandBufferLevel::ePrimary;
  buffer_ =
      owner.allocateCommandBuffers({.commandPool = pool_, .level = level, .commandBufferCount = 1})
          .front();
}

Batch::~Batch() {
  vk::Device(device_.handle()).destroyCommandPool(pool_);
  const std::scoped_lock lock(holds_mutex);
  for (const Buffer* buffer : held_) holds.erase(holds.find(buffer));
}

bool Batch::is_held(const Buffer& buffer) {
  const std::scoped_lock lock(holds_mutex);
  return holds.contains(&buffer);
}

void Batch::begin(int stream, Ticket ticket) {
  vk::Device(device_.handle()).resetCommandPool(pool_);
  using enum vk::CommandBufferUsageFlagBits;
  const vk::CommandBufferInheritanceInfo nothing;
  vk::CommandBuffer(buffer_).begin(vk::CommandBufferBeginInfo{
      .flags = reusable_ ? eSimultaneousUse : eOneTimeSubmit, .pInheritanceInfo = &nothing});
  stream_ = stream;
  ticket_ = ticket;
  bound_ = nullptr;
  commands_ = 0;
  cost_ = 0;
  staging_.clear();
  arguments_.clear();
}

template <class Record>
void Batch::record(Work work, const char* name, uint64_t bytes, const Record& command) {
  ++commands_;
  if (!is_traced() || reusable_) [[likely]] {
    return command();
  }
  if (!trace_) trace_ = std::make_unique<BatchTrace>(device_, buffer_);
  trace_->before(work, name, stream_, bytes);
  command();
  trace_->after();
}

Buffer& Batch::use(const Range& range) {
  Buffer& buffer = Buffer::holding(range.begin, range.size());
  if (&buffer.device() != &device_) throw std::runtime_error("An operand is on another device.");
  if (!reusable_) [[likely]] {
    buffer.note_use(stream_, ticket_);
  } else if (std::ranges::find(held_, &buffer) == held_.end()) {
    const std::scoped_lock lock(holds_mutex);
    holds.insert(held_.emplace_back(&buffer));
  }
  return buffer;
}

void Batch::bind_descriptors(const Pipeline& pipeline, std::span<const Range> ranges) {
  std::array<vk::DescriptorBufferInfo, kMaxSlots> buffers;
  std::array<vk::WriteDescriptorSet, kMaxSlots> writes;
  uint32_t count = 0;
  for (uint32_t slot = pipeline.first_binding; slot < ranges.size(); ++slot, ++count) {
    const Buffer& buffer = Buffer::holding(ranges[slot].begin);
    buffers[count] = vk::DescriptorBufferInfo{buffer.handle(), buffer.offset_of(ranges[slot].begin),
                                              ranges[slot].size()};
    writes[count] = vk::WriteDescriptorSet{
        .dstBinding = slot,
        .descriptorCount = 1,
        .descriptorType = static_cast<vk::DescriptorType>(pipeline.kind_of(slot)),
        .pBufferInfo = &buffers[count]};
  }
  vk::CommandBuffer(buffer_).pushDescriptorSetKHR(vk::PipelineBindPoint::eCompute, pipeline.layout,
                                                  0, count, writes.data());
}

void Batch::dispatch(const Launch& launch, const Grid& grid, Hazards& hazards) {
  const Pipeline& pipeline = launch.pipeline;
  const auto& has = device_.capabilities();
  std::array<Range, kMaxSlots> ranges;
  std::array<uint64_t, 32> push;
  size_t slots = 0;
  const auto add = [&](const Slot& slot) {
    Range& range = ranges[slots] = slot.range;
    if (!has.device_address) range.begin -= range.begin % has.binding_alignment;
    const Buffer& buffer = use(range);
    push[slots++] =
        has.device_address ? buffer.device_address(slot.origin) : slot.origin - range.begin;
  };
  const auto add_copy = [&](Scratch& scratch, std::span<const uint32_t> words) {
    const Address address = scratch.put(words.data(), words.size_bytes());
    add({{address, address + words.size_bytes()}, address});
    return address;
  };
  for (const Slot& slot : launch.slots) add(slot);
  if (pipeline.on_fault) {
    // A word for each launch names the culprit, and spares barriers between reporters.
    const Address status = add_copy(staging_, std::array{0U});
    auto* code = Buffer::holding(status).mapped(status);
    statuses_.push_back({reinterpret_cast<uint32_t*>(code), &pipeline});
  }
  const size_t pushed_bytes = pipeline.spilled ? 0 : launch.arguments.size_bytes();
  if (pipeline.spilled) add_copy(arguments_, launch.arguments);
  std::memcpy(push.data() + slots, launch.arguments.data(), pushed_bytes);

  const vk::CommandBuffer commands = buffer_;
  const std::span<const Range> all(ranges.data(), slots);
  auto writes = all.first(pipeline.outputs);
  auto reads = all.subspan(pipeline.outputs, pipeline.inputs);
  if (launch.footprint != nullptr) {
    writes = launch.footprint->writes;
    reads = launch.footprint->reads;
    for (const Range& range : writes) use(range);
    for (const Range& range : reads) use(range);
  }
  if (hazards.admit(writes, reads)) barrier(commands, kWorkStages, kReads | kWrites);
  if (bound_ != &pipeline) commands.bindPipeline(vk::PipelineBindPoint::eCompute, pipeline.handle);
  bound_ = &pipeline;
  if (pipeline.first_binding < slots) bind_descriptors(pipeline, all);
  commands.pushConstants(pipeline.layout, vk::ShaderStageFlagBits::eCompute, 0,
                         slots * sizeof(uint64_t) + pushed_bytes, push.data());
  if (grid.is_cut) [[unlikely]] {
    record(Work::Dispatch, pipeline.name.c_str(), launch.bytes / grid.rows,
           [&] { commands.dispatchBase(0, grid.row, 0, grid.columns, 1, 1); });
    cost_ += launch.cost() / grid.rows;
  } else {
    record(Work::Dispatch, pipeline.name.c_str(), launch.bytes,
           [&] { commands.dispatch(grid.columns, grid.rows, 1); });
    cost_ += launch.cost();
  }
}

void Batch::copy(Work work, Address to, Address from, uint64_t size, Hazards& hazards) {
  const Range written{to, to + size};
  const Range read{from, from + size};
  const Buffer& target = use(written);
  const Buffer& source = use(read);
  if (hazards.admit({&written, 1}, {&read, 1})) barrier(buffer_, kWorkStages, kReads | kWrites);
  record(work, name_of(work), size, [&] {
    vk::CommandBuffer(buffer_).copyBuffer(
        source.handle(), target.handle(),
        vk::BufferCopy{source.offset_of(from), target.offset_of(to), size});
  });
  cost_ += 2 * size;
}

void Batch::execute(std::shared_ptr<const Batch> reusable, Hazards& hazards) {
  for (Buffer* buffer : reusable->held_) buffer->note_use(stream_, ticket_);
  const Range everything{0, UINT64_MAX};
  if (hazards.admit({&everything, 1}, {})) barrier(buffer_, kWorkStages, kReads | kWrites);
  record(Work::Dispatch, "graph replay", reusable->cost_,
         [&] { vk::CommandBuffer(buffer_).executeCommands(vk::CommandBuffer(reusable->buffer_)); });
  bound_ = nullptr;
  cost_ += reusable->cost_;
  statuses_.insert(statuses_.end(), reusable->statuses_.begin(), reusable->statuses_.end());
  executed_.push_back(std::move(reusable));
}

void Batch::time_end(std::shared_ptr<Timestamp> time) {
  require_timestamps(device_.capabilities());
  if (clock_ == VK_NULL_HANDLE) {
    clock_ = vk::Device(device_.handle())
                 .createQueryPool({.queryType = vk::QueryType::eTimestamp, .queryCount = 1});
  }
  vk::CommandBuffer(buffer_).resetQueryPool(clock_, 0, 1);
  vk::CommandBuffer(buffer_).writeTimestamp(Stage::eBottomOfPipe, clock_, 0);
  end_time_ = std::move(time);
}

VkCommandBuffer Batch::end() {
  if (trace_) trace_->end();
  barrier(buffer_, Stage::eHost, Access::eHostRead | Access::eHostWrite);
  vk::CommandBuffer(buffer_).end();
  return buffer_;
}

std::exception_ptr Batch::retire() {
  if (trace_) trace_->retire();
  if (end_time_) read_timestamps(device_, clock_, {&end_time_->ticks, 1});
  end_time_.reset();
  std::exception_ptr fault;
  for (const auto& [code, pipeline] : statuses_) {
    try {
      // A reusable batch's words serve again.
      if (const uint32_t found = *code; found != 0) {
        *code = 0;
        pipeline->on_fault(found);
      }
    } catch (...) {
      if (!fault) fault = std::current_exception();
    }
  }
  statuses_.clear();
  executed_.clear();
  return fault;
}

}  // namespace torch_ext::vulkan
