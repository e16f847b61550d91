#include "csrc/kernels/elementwise.h"

#include "csrc/kernels/launch.h"
#include "csrc/kernels/tuning.h"

namespace torch_ext::kernels {
namespace {

// Longer packets only make the shader larger.
constexpr int64_t kMaxPacket = 32;

bool overlap(const Loop& loop, const Operand& a, const Operand& b) {
  const Extent first = loop.extent(a);
  const Extent second = loop.extent(b);
  return a.origin + first.begin < b.origin + second.end &&
         b.origin + second.begin < a.origin + first.end;
}

bool same_view(const Operand& a, const Operand& b) {
  return a.origin == b.origin && a.size() == b.size() && a.strides == b.strides;
}

// The dimension along which an input is dense although the output is not, or else 0. Packets along
// it read whole cache lines while neighbouring invocations write neighbouring elements.
int transposed_dim(const Loop& loop) {
  constexpr int64_t kCacheLine = 64;
  for (const Operand& operand : loop.operands) {
    if (operand.source != Source::Memory || std::abs(operand.strides[0]) < kCacheLine) continue;
    for (int d = 1; d < loop.rank(); ++d) {
      if (std::abs(operand.strides[d]) == operand.size() && loop.sizes[d] >= 4) return d;
    }
  }
  return 0;
}

bool moves_in_words(const Loop& packed) {
  return std::all_of(packed.operands.begin(), packed.operands.end(), [&](const Operand& operand) {
    return operand.source != Source::Memory || operand.packet_stride == 0 ||
           is_packed(packed, operand, packed.packet, operand.packet_stride);
  });
}

void launch_in_packets(const Kernel& kernel, const Loop& loop, const Tuning& tuning) {
  int64_t widest = 1;
  for (const Operand& operand : loop.operands) widest = std::max(widest, operand.size());
  const int dim = transposed_dim(loop);
  const int64_t bytes = dim == 0 ? tuning.packet_bytes : tuning.transposed_bytes;

  Loop body = loop;
  Loop rest =
      body.take_packets(dim, packet_for(loop.sizes[dim], std::min(bytes / widest, kMaxPacket)));
  if (dim == 0 && tuning.spread > 1 && !moves_in_words(body)) {
    body = loop;
    rest = body.take_packets(0, packet_for(loop.sizes[0], tuning.spread), /*spread=*/true);
  }
  Kernel for_body = kernel;
  // Lockstep locates every member's packet again, which a short packet at a high rank cannot repay.
  constexpr int64_t kBytesPerDivision = 8;
  if (body.numel() >= tuning.lockstep_threshold &&
      body.packet * widest >= kBytesPerDivision * (body.rank() - 1)) {
    for_body.lockstep_turns = static_cast<int>(tuning.lockstep_run);
  }
  launch(for_body, body);
  launch(kernel, rest);
}

}  // namespace

void snapshot_overlaps(Loop& loop, bool in_place_is_safe, std::vector<c10::DataPtr>& copies) {
  const auto outputs_end = loop.operands.begin() + loop.outputs;
  for (auto* input = outputs_end; input != loop.operands.end(); ++input) {
    const auto disturbs = [&](const Operand& output) {
      return overlap(loop, *input, output) && !(in_place_is_safe && same_view(*input, output));
    };
    if (input->source != Source::Memory ||
        std::none_of(loop.operands.begin(), outputs_end, disturbs)) {
      continue;
    }
    const auto varies = [&](int d) { return input->strides[d] != 0; };
    const Operand snapshot = temporary(loop, input->dtype, varies, copies.emplace_back());
    Loop saving{loop.device, loop.sizes, {snapshot, *input}};
    for (int d = 0; d < loop.rank(); ++d) saving.sizes[d] = varies(d) ? loop.sizes[d] : 1;
    saving.operands[1].role = Role::Data;
    copy(std::move(saving));
    input->origin = snapshot.origin;
    input->strides = snapshot.strides;
  }
}

void elementwise(const Function& function, ScalarType compute, Loop loop) {
  if (loop.numel() == 0) return;
  std::vector<c10::DataPtr> copies;
  snapshot_overlaps(loop, /*in_place_is_safe=*/true, copies);
  const Kernel kernel{"elementwise", function, compute};
  const Tuning& tuning = tuning_of(*loop.device);
  if (loop.numel() < tuning.packet_threshold || (function.traits & Function::kUnpacked) != 0) {
    return launch(kernel, loop);
  }
  for_each_reachable_piece(loop,
                           [&](const Loop& piece) { launch_in_packets(kernel, piece, tuning); });
}

void copy(Loop loop) {
  Operand& to = loop.operands[0];
  Operand& from = loop.operands[1];
  if (to.dtype == from.dtype) {
    to.dtype = from.dtype = carrier_dtype(c10::elementSize(to.dtype));
  }
  // The store narrows the value, so the load need not.
  const ScalarType held =
      to.dtype == from.dtype || to.dtype == at::kBool ? to.dtype : value_dtype(to.dtype);
  to.seen_as = from.seen_as = held;
  elementwise({"move", "copy", Function::kMovesOnly}, held, std::move(loop));
}

}  // namespace torch_ext::kernels
