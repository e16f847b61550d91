#include "csrc/kernels/reduce.h"

#include <ATen/ceil_div.h>

#include <bit>

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/tuning.h"

namespace torch_ext::kernels {
namespace {

using at::ceil_div;

constexpr int64_t kMaxPacket = 16;
// With fewer results than this, neighbouring invocations must share one to read neighbouring data.
constexpr int64_t kFewResults = 32;

// A part of the inner dimensions, and how it is shared out.
struct Slab {
  Loop loop;
  int64_t team = 1;
  int64_t splits = 1;  // Teams for each result, each of which gives a partial state.
};

class Pass {
 public:
  Pass(const Fold& fold, const Loop& loop, Ends ends)
      : fold_(fold), loop_(loop), ends_(ends), tuning_(tuning_of(*loop.device)) {
    choose_packet();
    for_each_piece(loop, 0, loop.inner, max_unsplit_bytes(*loop.device), INT32_MAX / 2,
                   [&](const Loop& piece) { add_slabs(piece); });
  }

  void run() {
    int64_t splits = 0;
    for (const Slab& slab : slabs_) splits += slab.splits;
    if (splits == 1) return launch_slab(slabs_.front(), {}, 0);

    Loop next = next_pass(splits);
    const auto parts =
        c10::ArrayRef<Operand>(next.operands).slice(next.operands.size() - fold_.parts);
    int64_t first = 0;
    for (const Slab& slab : slabs_)
      launch_slab(slab, parts, std::exchange(first, first + slab.splits));
    Pass(fold_, next, {.reads_parts = true, .writes_parts = ends_.writes_parts}).run();
  }

 private:
  // Packets follow the dimension along which the data is densest.
  void choose_packet() {
    const Operand& data =
        *std::find_if(loop_.operands.begin() + loop_.outputs, loop_.operands.end(),
                      [](const Operand& input) { return input.role == Role::Data; });
    const auto sparseness = [&](int d) {
      return loop_.sizes[d] > 1 && data.strides[d] != 0 ? std::abs(data.strides[d]) : INT64_MAX;
    };
    for (int d = 1; d < loop_.rank(); ++d) {
      if (sparseness(d) < sparseness(packet_dim_)) packet_dim_ = d;
    }
    const int64_t limit = std::min(tuning_.packet_bytes / data.size(), kMaxPacket);
    const bool reachable =
        sparseness(packet_dim_) < max_unsplit_bytes(*loop_.device) / (2 * kMaxPacket);
    // Packets pay sooner than in the elementwise engine, since they also spare passes.
    if (loop_.numel() >= tuning_.packet_threshold / kMaxPacket && reachable) max_packet_ = limit;
  }

  bool packet_is_inner() const { return packet_dim_ < loop_.inner; }

  // Gives what is left over.
  Loop take_packets(Loop& loop, int dim) const {
    return loop.take_packets(dim, packet_for(loop.sizes[dim], max_packet_));
  }

  void add_slabs(Loop body) {
    if (packet_is_inner()) {
      const Loop rest = take_packets(body, packet_dim_);
      if (rest.numel() > 0) slabs_.push_back(share_out(rest));
    }
    slabs_.push_back(share_out(body));
  }

  Slab share_out(const Loop& loop) const {
    const int64_t length = loop.count(0, loop.inner);
    const int64_t results =
        ceil_div(loop.count(loop.inner, loop.rank()), packet_is_inner() ? 1 : max_packet_);
    Slab slab{loop};
    const int64_t workgroup =
        std::min(tuning_.workgroup, int64_t{loop.device->capabilities().max_workgroup});
    // Across the results, a team is only for filling the device, and leaves room for neighbours.
    const int64_t room = packet_is_inner()
                             ? workgroup
                             : std::min(workgroup / std::min(results, tuning_.team_neighbours),
                                        tuning_.invocations / results);
    slab.team = static_cast<int64_t>(std::bit_floor<uint64_t>(
        std::max<int64_t>(std::min({length / tuning_.team_run, tuning_.team, room}), 1)));
    const int64_t trips = ceil_div(length, slab.team);
    const int64_t to_fill = std::min(ceil_div(tuning_.invocations, results * slab.team),
                                     trips / std::max<int64_t>(tuning_.split_run, 2));
    // A small input is done sooner than another pass could start.
    const bool small = !ends_.reads_parts && loop.numel() < tuning_.packet_threshold;
    const int64_t splits =
        std::max(ceil_div(trips, std::max<int64_t>(tuning_.max_run, 2)), small ? 1 : to_fill);
    slab.splits = ceil_div(trips, ceil_div(trips, splits));
    return slab;
  }

  // The loop that merges `splits` partial states for each result. They are its last operands.
  Loop next_pass(int64_t splits) {
    Loop next = loop_;
    next.sizes.erase(next.sizes.begin() + 1, next.sizes.begin() + next.inner);
    next.sizes[0] = splits;
    next.inner = 1;
    next.operands.clear();
    for (int k = 0; k < static_cast<int>(loop_.operands.size()); ++k) {
      Operand operand = loop_.operands[k];
      if (k >= loop_.outputs && operand.role != Role::Side) continue;
      if (operand.source != Source::Constant) {
        operand.strides.erase(operand.strides.begin() + 1, operand.strides.begin() + loop_.inner);
      }
      next.operands.push_back(std::move(operand));
    }
    // Neighbouring invocations write neighbouring states, unless the next pass could then not reach
    // those of one result.
    const int64_t results = next.count(1, next.rank());
    for (int p = 0; p < fold_.parts; ++p) {
      Operand part = temporary(next, fold_.part, memory_.emplace_back());
      if (!packet_is_inner() &&
          splits * results * part.size() <= max_unsplit_bytes(*loop_.device)) {
        for (int64_t& stride : part.strides) stride /= splits;
        part.strides[0] = results * part.size();
      }
      next.operands.push_back(std::move(part));
    }
    return next;
  }

  // With `parts`, writes the slab's partial states there, from split `first` on.
  void launch_slab(const Slab& slab, c10::ArrayRef<Operand> parts, int64_t first) const {
    Loop loop = slab.loop;
    const int split_dim = packet_is_inner() ? loop.inner : loop.rank();
    loop.insert_dim(split_dim, slab.splits);
    if (!parts.empty()) {
      c10::SmallVector<Operand, 6> outputs(parts);
      for (Operand& part : outputs) {
        const int64_t split_stride = std::exchange(part.strides[0], 0);
        part.origin += first * split_stride;
        part.strides.insert(part.strides.begin(), loop.inner - 1, 0);
        part.strides.insert(part.strides.begin() + split_dim, split_stride);
      }
      redirect_outputs(loop, outputs);
    }

    const int64_t length = loop.count(0, loop.inner);
    const int64_t span = ceil_div(ceil_div(length, slab.team), slab.splits) * slab.team;
    const bool interleaved = !packet_is_inner() && slab.team == 1 &&
                             loop.count(loop.inner, split_dim) < kFewResults * max_packet_;
    c10::DimVector starts(loop.rank(), 0);
    starts[split_dim] = interleaved ? 1 : span;
    loop.add_index(starts, at::kInt, Role::Own);

    const int team_shift = std::countr_zero(static_cast<uint64_t>(slab.team));
    const std::array arguments{static_cast<uint32_t>(length),
                               static_cast<uint32_t>(interleaved ? length : span),
                               static_cast<uint32_t>(interleaved ? slab.splits : slab.team),
                               static_cast<uint32_t>(team_shift)};
    Kernel kernel =
        pass_kernel("reduce", fold_, ends_.reads_parts, ends_.writes_parts || !parts.empty());
    kernel.arguments = arguments;
    kernel.team_shift = team_shift;
    kernel.outputs_packed = !packet_is_inner();
    kernel.options[2] = team_option(slab.team, *loop.device, /*spread_out=*/!packet_is_inner());
    kernel.options[4] = {"LOADS",
                         span / slab.team >= tuning_.reduce_loads ? tuning_.reduce_loads : 1};
    const auto launch_with = [&](const Loop& part) {
      kernel.options[3] = {"PACKET_IS_INNER", packet_is_inner() || part.packet == 1 ? 1 : 0};
      const bool lockstep =
          slab.team == 1 && part.numel() / slab.splits >= tuning_.lockstep_threshold;
      kernel.arithmetic = kElementArithmetic * span * part.packet;
      kernel.lockstep_turns = lockstep ? static_cast<int>(ceil_div(tuning_.lockstep_run, span)) : 0;
      launch(kernel, part);
    };
    if (!packet_is_inner() && fits_packets(loop)) launch_with(take_packets(loop, packet_dim_));
    launch_with(loop);
  }

  // The outputs may be sparse along the dimension where the data is dense.
  bool fits_packets(const Loop& loop) const {
    return std::abs(loop.operands[0].strides[packet_dim_]) * max_packet_ <=
           max_unsplit_bytes(*loop.device);
  }

  const Fold& fold_;
  const Loop& loop_;
  Ends ends_;
  const Tuning& tuning_;
  int packet_dim_ = 0;
  int64_t max_packet_ = 1;
  c10::SmallVector<Slab, 2> slabs_;
  std::vector<c10::DataPtr> memory_;
};

}  // namespace

Kernel pass_kernel(const char* engine, const Fold& fold, bool reads_parts, bool writes_parts) {
  return {
      .engine = engine,
      .function = fold.function,
      .compute = fold.compute,
      .options = {{{"READS_PARTS", reads_parts ? 1 : 0}, {"WRITES_PARTS", writes_parts ? 1 : 0}}},
      .part = fold.part,
      .parts = fold.parts};
}

void redirect_outputs(Loop& loop, c10::ArrayRef<Operand> parts) {
  decltype(loop.operands) operands(parts);
  std::copy_if(loop.operands.begin() + loop.outputs, loop.operands.end(),
               std::back_inserter(operands),
               [](const Operand& input) { return input.role != Role::Side; });
  loop.operands = std::move(operands);
  loop.outputs = static_cast<int>(parts.size());
}

Option team_option(int64_t team, const vulkan::Device& device, bool spread_out) {
  return {"TEAM", team == 1                                     ? 0
                  : spread_out                                  ? 3
                  : team <= device.capabilities().subgroup_size ? 1
                                                                : 2};
}

void reduce(const Fold& fold, Loop loop, Ends ends) {
  if (loop.numel() == 0) return;
  std::vector<c10::DataPtr> copies;
  snapshot_overlaps(loop, /*in_place_is_safe=*/true, copies);
  Pass(fold, loop, ends).run();
}

}  // namespace torch_ext::kernels
