// The labels and timestamps that surround one batch's commands while a tool watches.
#pragma once

#include <vulkan/vulkan_core.h>

#include <span>

#include "csrc/vulkan/trace.h"

namespace torch_ext::vulkan {

class Device;

// The first queries of a pool, which the device has finished writing.
void read_timestamps(const Device& device, VkQueryPool pool, std::span<uint64_t> ticks);

class BatchTrace {
 public:
  BatchTrace(Device& device, VkCommandBuffer commands) : device_(device), commands_(commands) {}

  void before(Work work, const std::string& name, int stream, uint64_t bytes);
  void after();
  // Call before the command buffer ends, and retire() once the device has finished it.
  void end();
  void retire();

 private:
  static constexpr uint32_t kQueriesPerPool = 512;

  void show_labels(std::vector<std::shared_ptr<const Label>> labels);
  void write_timestamp();

  Device& device_;
  VkCommandBuffer commands_;
  std::vector<std::shared_ptr<const Label>> open_labels_;
  std::vector<VkQueryPool> pools_;
  uint32_t queries_ = 0;  // Counted through all pools: two for each span.
  std::vector<Span> spans_;
  bool timing_ = false;
  int64_t submitted_ = 0;
};

}  // namespace torch_ext::vulkan
