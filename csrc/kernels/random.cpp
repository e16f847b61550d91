#include "csrc/kernels/random.h"

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/launch.h"
#include "csrc/kernels/order.h"
#include "csrc/kernels/tuning.h"
#include "csrc/runtime/generator.h"
#include "csrc/runtime/graph.h"

namespace torch_ext::kernels {
namespace {

constexpr int64_t kWordsInBlock = 4;

// The only place where a generator's state reaches a launch.
std::array<Operand, 2> seed_and_offset(const Loop& loop,
                                       const std::optional<at::Generator>& generator) {
  if (const auto state = runtime::advance_in_capture(generator, *loop.device)) {
    const auto word_at = [&](vulkan::Address address) {
      return Operand{.source = Source::Memory,
                     .dtype = at::kUInt64,
                     .seen_as = at::kUInt64,
                     .origin = static_cast<int64_t>(address),
                     .strides = c10::DimVector(loop.rank(), 0)};
    };
    return {word_at(*state), word_at(*state + offsetof(runtime::GeneratorState, offset))};
  }
  const auto device = static_cast<c10::DeviceIndex>(loop.device->index());
  const auto [seed, offset] = runtime::advance(generator, device);
  return {constant(seed), constant(offset)};
}

// Packets run along the dimension in which the index counts by one, whatever the output's layout.
void launch_in_blocks(const Kernel& kernel, Loop loop, int index) {
  const c10::DimVector& strides = loop.operands[index].strides;
  const auto dim = static_cast<int>(std::ranges::min_element(strides) - strides.begin());
  const Loop rest = loop.take_packets(dim, packet_for(loop.sizes[dim], kWordsInBlock));
  launch(kernel, loop);
  launch(kernel, rest);
}

}  // namespace

void draw(const Function& function, ScalarType compute, Loop loop,
          const std::optional<at::Generator>& generator) {
  if (loop.numel() == 0) return;
  std::vector<c10::DataPtr> copies;
  snapshot_overlaps(loop, /*in_place_is_safe=*/true, copies);

  c10::DimVector row_major(loop.rank());
  for (int d = 0; d < loop.rank(); ++d) row_major[d] = loop.count(0, d);
  loop.add_index(row_major, at::kLong);
  std::rotate(loop.operands.begin() + loop.outputs, loop.operands.end() - 1, loop.operands.end());
  const auto state = seed_and_offset(loop, generator);
  loop.operands.insert(loop.operands.begin() + loop.outputs + 1, state.begin(), state.end());
  sort_and_merge(loop, 0, loop.rank(), 0);

  const Kernel kernel{"elementwise", function, compute};
  if ((function.traits & Function::kUnpacked) != 0 ||
      loop.numel() < tuning_of(*loop.device).packet_threshold) {
    return launch(kernel, loop);
  }
  for_each_reachable_piece(
      loop, [&](const Loop& piece) { launch_in_blocks(kernel, piece, loop.outputs); });
}

}  // namespace torch_ext::kernels
