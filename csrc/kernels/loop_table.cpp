#include "csrc/kernels/loop_table.h"

#include <ATen/ceil_div.h>

#include "csrc/kernels/tuning.h"
#include "csrc/runtime/allocator.h"
#include "csrc/runtime/device.h"
#include "csrc/vulkan/transfer.h"

namespace torch_ext::kernels {
namespace {

// launch() must not split the grid, or the shader would lose count of its workgroups.
constexpr int64_t kMostElements = int64_t{1} << 28;

bool share_a_launch(const Loop& a, const Loop& b) {
  return std::ranges::equal(a.operands, b.operands, [](const Operand& x, const Operand& y) {
    return x.source == y.source && x.dtype == y.dtype && x.seen_as == y.seen_as &&
           x.strides == y.strides && x.bytes == y.bytes;
  });
}

uint64_t device_address_of(vulkan::Address address) {
  return vulkan::Buffer::holding(address).device_address(address);
}

}  // namespace

void LoopTable::add(const Loop& loop, int64_t start, int64_t items,
                    std::optional<int64_t> results) {
  if (items == 0) return;
  if (first_ != nullptr && (elements_ >= kMostElements || !share_a_launch(*first_, loop))) flush();
  if (first_ == nullptr) {
    first_ = &loop;
    first_start_ = start;
    workgroup_ = workgroup_of(kernel_, *loop.device);
  }
  table_.push_back(static_cast<uint64_t>(groups_ | (items << 32)));
  for (int k = 0; k < static_cast<int>(loop.operands.size()); ++k) {
    const Operand& operand = loop.operands[k];
    if (operand.source != Source::Memory) continue;
    const auto begin = static_cast<vulkan::Address>(operand.origin + start * operand.strides[0]);
    const bool written = k < loop.outputs;
    const int64_t elements = written && results ? *results : items * packet_;
    const int64_t bytes = (elements - 1) * operand.strides[0] + operand.size();
    (written ? footprint_.writes : footprint_.reads).push_back({begin, begin + bytes});
    table_.push_back(device_address_of(begin));
  }
  groups_ += at::ceil_div(items, workgroup_ * turns_);
  elements_ += items * packet_;
  ++count_;
}

void LoopTable::flush() {
  if (first_ == nullptr) return;
  const uint64_t bytes = table_.size() * sizeof(uint64_t);
  const c10::DataPtr memory = runtime::allocate(*first_->device, bytes);
  const vulkan::Address table = runtime::address_of(memory.get());
  vulkan::upload(*first_->device, table, table_.data(), bytes);
  footprint_.reads.push_back({table, table + bytes});

  const uint64_t address = device_address_of(table);
  c10::SmallVector<uint32_t, 24> arguments{static_cast<uint32_t>(address),
                                           static_cast<uint32_t>(address >> 32), count_,
                                           static_cast<uint32_t>(turns_)};
  // The launch's own loop only describes the operands. Each position is the first row's first item.
  Loop loop = *std::exchange(first_, nullptr);
  loop.sizes = {groups_ * workgroup_ * std::max(kernel_.lockstep_turns, 1)};
  loop.packet = packet_;
  loop.inner = 0;
  for (Operand& operand : loop.operands) {
    if (operand.source != Source::Memory) continue;
    operand.packet_stride = std::exchange(operand.strides[0], 0);
    operand.origin += first_start_ * operand.packet_stride;
    arguments.push_back(packet_ * operand.packet_stride);
  }
  Kernel kernel = kernel_;
  kernel.arguments = {arguments.data(), arguments.size()};
  kernel.footprint = &footprint_;
  launch(kernel, loop);

  groups_ = elements_ = count_ = 0;
  table_.clear();
  footprint_ = {};
}

}  // namespace torch_ext::kernels
