#include "csrc/kernels/launch.h"

#include <ATen/ceil_div.h>

#include <bit>

#include "csrc/kernels/reciprocal.h"
#include "csrc/kernels/tuning.h"
#include "csrc/runtime/device.h"
#include "csrc/vulkan/stream.h"

namespace torch_ext::kernels {
namespace {

constexpr int64_t kMaxInvocations = int64_t{1} << 30;

using Words = c10::SmallVector<uint32_t, 64>;
using Walked = c10::SmallVector<const Operand*, kMaxOperands>;

// Low ranks get a shader each. Higher ones share, padded with dimensions of size 1.
int padded_rank(int rank) {
  return rank <= 6 ? std::max(rank, 1)
                   : static_cast<int>(std::bit_ceil(static_cast<unsigned>(rank)));
}

// Appends dimensions [first, last) and gives the rank that the shader sees.
int append_dimensions(const Loop& loop, int first, int last, const Walked& walked, Words& words) {
  int rank = 0;
  for (int d = first; d < last; ++d) {
    if (loop.sizes[d] == 1) continue;
    ++rank;
    words.push_back(loop.sizes[d]);
    words.push_back(d + 1 < last || rank > 3 ? reciprocal_of(loop.sizes[d]) : 0);
    for (const Operand* operand : walked) words.push_back(operand->strides[d]);
  }
  for (int padding = padded_rank(rank) - rank; padding > 0; --padding) {
    words.append({1, reciprocal_of(1)});
    words.append(walked.size(), 0);
  }
  return padded_rank(rank);
}

Access access_of(const Loop& loop, const Operand& operand, int64_t packet) {
  if (operand.source == Source::Constant) return Access::Constant;
  if (operand.source == Source::Index) return Access::Index;
  if (packet == 1) return Access::Strided;
  if (operand.packet_stride == 0) return Access::Broadcast;
  if (!is_packed(loop, operand, packet, operand.packet_stride)) {
    return operand.packet_stride == operand.size() ? Access::Unaligned : Access::Strided;
  }
  return operand.packet_stride > 0 ? Access::Packed : Access::Reversed;
}

void append_constants(const Loop& loop, Words& words) {
  for (const Operand& operand : loop.operands) {
    if (operand.source == Source::Memory) continue;
    auto bytes = operand.bytes;
    if (operand.source == Source::Index)
      std::memcpy(bytes.data(), &operand.origin, sizeof(int64_t));
    words.append(bytes.begin(), bytes.begin() + (c10::elementSize(operand.dtype) + 3) / 4);
  }
}

// The bytes that move, counting an element that is read again only once.
uint64_t traffic_of(const Loop& loop) {
  uint64_t total = 0;
  for (const Operand& operand : loop.operands) {
    if (operand.source != Source::Memory) continue;
    int64_t bytes = operand.size() * (operand.packet_stride != 0 ? loop.packet : 1);
    for (int d = 0; d < loop.rank(); ++d) {
      if (operand.strides[d] != 0 || operand.reach != 0) bytes *= loop.sizes[d];
    }
    total += bytes;
  }
  return total;
}

void dispatch(const Kernel& kernel, const Loop& loop, uint64_t bytes) {
  const Tuning& tuning = tuning_of(*loop.device);
  const int64_t workgroup = workgroup_of(kernel, *loop.device);
  Variant variant{.engine = kernel.engine,
                  .function = kernel.function,
                  .options = kernel.options,
                  .workgroup = static_cast<uint16_t>(workgroup),
                  .device = static_cast<uint8_t>(loop.device->index()),
                  .compute = kernel.compute,
                  .part = kernel.part,
                  .parts = static_cast<uint8_t>(kernel.parts),
                  .packet = static_cast<uint8_t>(loop.packet),
                  .output_packet = static_cast<uint8_t>(kernel.outputs_packed ? loop.packet : 1),
                  .outputs = static_cast<uint8_t>(loop.outputs),
                  .refine_division = static_cast<uint8_t>(tuning.refine_division),
                  .lockstep = static_cast<uint8_t>(kernel.lockstep_turns > 0)};
  Walked walked;
  c10::SmallVector<vulkan::Slot, kMaxOperands> slots;
  for (const Operand& operand : loop.operands) {
    const int64_t packet =
        variant.operand_count < loop.outputs ? variant.output_packet : loop.packet;
    variant.operands.at(variant.operand_count++) = {operand.dtype, operand.seen_as,
                                                    access_of(loop, operand, packet), operand.role};
    if (operand.source != Source::Memory) continue;
    TORCH_CHECK(operand.origin % operand.size() == 0, "A ", operand.dtype,
                " tensor must start at a multiple of its element size");
    const auto [begin, end] = loop.extent(operand);
    const auto origin = static_cast<vulkan::Address>(operand.origin);
    slots.push_back({{origin + begin, origin + end}, origin});
    walked.push_back(&operand);
  }
  for (const Operand& operand : loop.operands) {
    if (operand.source == Source::Index) walked.push_back(&operand);
  }

  const int64_t items = loop.count(loop.inner, loop.rank());
  Words words{static_cast<uint32_t>(items)};
  if (kernel.lockstep_turns > 0) words.push_back(kernel.lockstep_turns);
  words.append(kernel.arguments.begin(), kernel.arguments.end());
  if (loop.packet > 1) {
    for (const Operand* operand : walked) words.push_back(operand->packet_stride);
  }
  if (loop.inner > 0) variant.inner_rank = append_dimensions(loop, 0, loop.inner, walked, words);
  variant.rank = append_dimensions(loop, loop.inner, loop.rank(), walked, words);
  append_constants(loop, words);
  variant.argument_bytes = words.size_in_bytes();

  if (kernel.footprint != nullptr) {
    for (const vulkan::Range& range : kernel.footprint->writes) bytes += range.size();
    for (const vulkan::Range& range : kernel.footprint->reads) bytes += range.size();
  }
  const auto groups = static_cast<uint32_t>(
      at::ceil_div(items << kernel.team_shift, workgroup * std::max(kernel.lockstep_turns, 1)));
  const auto arithmetic = static_cast<uint64_t>(
      kernel.arithmetic > 0 ? kernel.arithmetic * items : kElementArithmetic * loop.numel());
  loop.device->stream().launch({pipeline_for(variant),
                                {slots.data(), slots.size()},
                                {words.data(), words.size()},
                                groups,
                                bytes,
                                arithmetic,
                                kernel.footprint});
}

}  // namespace

int64_t workgroup_of(const Kernel& kernel, const vulkan::Device& device) {
  const auto& has = device.capabilities();
  if (kernel.lockstep_turns > 0) return has.subgroup_size;
  return std::min<int64_t>(kernel.workgroup > 0 ? kernel.workgroup : tuning_of(device).workgroup,
                           has.max_workgroup);
}

int64_t max_unsplit_bytes(const vulkan::Device& device) {
  return static_cast<int64_t>(std::bit_floor(device.capabilities().max_range / 2 + 1));
}

void launch(const Kernel& kernel, const Loop& loop) {
  if (loop.numel() == 0) return;
  const auto max_range = static_cast<int64_t>(loop.device->capabilities().max_range);
  for_each_piece(loop, loop.inner, loop.rank(), max_range, kMaxInvocations >> kernel.team_shift,
                 [&](const Loop& piece) { dispatch(kernel, piece, traffic_of(piece)); });
}

Operand whole(const at::Tensor& tensor, ScalarType seen_as) {
  Operand operand{Source::Memory, tensor.scalar_type(), seen_as, Role::Own,
                  static_cast<int64_t>(runtime::address_of(tensor.const_data_ptr()))};
  for (int64_t d = 0; d < tensor.dim(); ++d) {
    operand.reach += std::max<int64_t>(tensor.size(d) - 1, 0) * tensor.stride(d) * operand.size();
  }
  return operand;
}

void launch_items(const Kernel& kernel, vulkan::Device& device, int64_t items,
                  c10::ArrayRef<Operand> operands, int outputs, int64_t packet) {
  if (items == 0) return;
  TORCH_CHECK(items <= kMaxInvocations >> kernel.team_shift, "Too much work for one launch");
  Loop loop{&device, {items}, {operands.begin(), operands.end()}, outputs, 0, packet};
  uint64_t bytes = 0;
  for (Operand& operand : loop.operands) {
    if (operand.source != Source::Memory) continue;
    const auto span = static_cast<uint64_t>(operand.size() + operand.reach);
    TORCH_CHECK(span <= device.capabilities().max_range,
                "An operand spans more bytes than this device can reach in one launch");
    operand.strides = {0};
    operand.reach -= (packet - 1) * operand.packet_stride;
    bytes += span;
  }
  dispatch(kernel, loop, bytes);
}

}  // namespace torch_ext::kernels
