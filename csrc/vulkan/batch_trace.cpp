#include "csrc/vulkan/batch_trace.h"

#include <algorithm>

#include "csrc/vulkan/api.h"
#include "csrc/vulkan/device.h"
#include "csrc/vulkan/renderdoc.h"

namespace torch_ext::vulkan {

void read_timestamps(const Device& device, VkQueryPool pool, std::span<uint64_t> ticks) {
  // It fails only on a lost device, which the stream reports.
  std::ignore = vk::Device(device.handle())
                    .getQueryPoolResults(
                        pool, 0, ticks.size(), ticks.size_bytes(), ticks.data(), sizeof(uint64_t),
                        vk::QueryResultFlagBits::e64 | vk::QueryResultFlagBits::eWait);
}

void BatchTrace::before(Work work, const std::string& name, int stream, uint64_t bytes) {
  Cause cause = current_cause();
  if (is_capturing()) {
    auto labels = cause.labels;
    labels.push_back(std::make_shared<Label>(Label{name}));
    show_labels(std::move(labels));
  }
  timing_ = Timeline::any();
  if (!timing_) return;
  spans_.push_back({work, name, std::move(cause), device_.index(), stream, bytes});
  // Commands that overlapped would be charged with each other's time.
  constexpr auto kAll = vk::PipelineStageFlagBits::eAllCommands;
  vk::CommandBuffer(commands_).pipelineBarrier(kAll, kAll, {}, {}, {}, {});
  write_timestamp();
}

void BatchTrace::after() {
  if (timing_) write_timestamp();
}

void BatchTrace::end() {
  show_labels({});
  submitted_ = host_time();
}

void BatchTrace::retire() {
  std::vector<uint64_t> ticks(2 * spans_.size());
  for (uint32_t first = 0; first < queries_; first += kQueriesPerPool) {
    const uint32_t count = std::min(queries_ - first, kQueriesPerPool);
    read_timestamps(device_, pools_[first / kQueriesPerPool], {&ticks[first], count});
  }
  const uint64_t* next = ticks.data();
  for (Span& span : spans_) {
    span.submitted = submitted_;
    span.start = *next++;
    span.end = *next++;
    span.in_ticks = true;
    Timeline::add(span);
  }
  spans_.clear();
  queries_ = 0;
}

// Labels close at the end of each batch and open again in the next, so none outlives its commands.
void BatchTrace::show_labels(std::vector<std::shared_ptr<const Label>> labels) {
  const vk::CommandBuffer commands = commands_;
  auto [stale, fresh] = std::ranges::mismatch(open_labels_, labels);
  for (; stale != open_labels_.end(); ++stale) commands.endDebugUtilsLabelEXT();
  for (; fresh != labels.end(); ++fresh) {
    commands.beginDebugUtilsLabelEXT({.pLabelName = (*fresh)->text.c_str()});
  }
  open_labels_ = std::move(labels);
}

void BatchTrace::write_timestamp() {
  if (device_.capabilities().timestamp_bits == 0) return;
  if (queries_ / kQueriesPerPool == pools_.size()) {
    pools_.push_back(vk::Device(device_.handle())
                         .createQueryPool({.queryType = vk::QueryType::eTimestamp,
                                           .queryCount = kQueriesPerPool}));
  }
  const vk::CommandBuffer commands = commands_;
  const vk::QueryPool pool = pools_[queries_ / kQueriesPerPool];
  const uint32_t query = queries_++ % kQueriesPerPool;
  if (query == 0) commands.resetQueryPool(pool, 0, kQueriesPerPool);
  commands.writeTimestamp(vk::PipelineStageFlagBits::eBottomOfPipe, pool, query);
}

}  // namespace torch_ext::vulkan
