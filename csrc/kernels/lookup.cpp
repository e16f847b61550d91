#include "csrc/kernels/lookup.h"

#include <ATen/ceil_div.h>

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/indirect.h"
#include "csrc/kernels/launch.h"
#include "csrc/kernels/order.h"
#include "csrc/kernels/tuning.h"

namespace torch_ext::kernels {
namespace {

constexpr int64_t kMaxPacket = 32;
constexpr int64_t kMaxUnshared = 8;  // Where each element has indices of its own to check.
// Far below the trips at which older Mesa ends a loop, and a small part of a GPU's watchdog.
constexpr int64_t kMaxSteps = 4096;

// One gather or scatter, on its way to launches.
class Transfer {
 public:
  Transfer(const char* engine, int table, const Bounds& bounds, c10::ArrayRef<Axis> axes,
           Combine combine, Meeting meeting)
      : table_(table),
        axes_(axes),
        combine_(combine),
        meeting_(meeting),
        skips_(bounds.fault == 0 || bounds.negative == Bounds::kSkips),
        arguments_{bounds.negative, bounds.fault},
        kernel_{.engine = engine,
                .function = {"displacement", bounds.name, Function::kFaults},
                .arguments = arguments_} {}

  void run(Loop loop) {
    if (loop.numel() == 0) return;
    assign_types(loop);
    Operand& table = loop.operands[table_];
    const int64_t element = table.size();
    for (const Axis& axis : axes_) {
      table.reach += std::max<int64_t>(axis.size - 1, 0) * axis.stride * element;
    }
    const bool windowed = table.reach >= max_unsplit_bytes(*loop.device);
    skips_ |= windowed;
    kernel_.options[0] = {"TABLE_SIZE", element};
    kernel_.options[1] = {"WINDOWED", windowed ? 1 : 0};
    std::vector<c10::DataPtr> copies;
    if (table_ == 0) snapshot_overlaps(loop, /*in_place_is_safe=*/false, copies);
    for (const Axis& axis : axes_) {
      loop.operands.append(
          {constant(axis.size, Role::Own), constant(axis.stride * element, Role::Own)});
    }
    for_each_window(loop, table_, [&](int64_t start, int64_t size) {
      Loop seen = loop;
      if (windowed) seen.operands.append({constant(start, Role::Own), constant(size, Role::Own)});
      for_each_reachable_piece(seen, [&](const Loop& piece) { launch_in_packets(piece); });
    });
  }

 private:
  void assign_types(Loop& loop) {
    Operand& table = loop.operands[table_];
    Operand& other = loop.operands[1 - table_];
    if (combine_ == Combine::Assign) {
      table.dtype = other.dtype = carrier_dtype(c10::elementSize(table.dtype));
      kernel_.function.traits |= Function::kMovesOnly;
    }
    kernel_.compute = table.seen_as = table.dtype;
    other.see_as(combine_ == Combine::Assign ? table.dtype : value_dtype(table.dtype));
    for (size_t k = 2; k < loop.operands.size(); ++k) {
      loop.operands[k].role = Role::Side;
      loop.operands[k].see_as(at::kLong);
    }
    const bool adds_floats = combine_ == Combine::Sum && !c10::isIntegralType(table.dtype, true) &&
                             loop.device->capabilities().float_atomics;
    kernel_.options[2] = {"COMBINE", static_cast<int>(combine_)};
    kernel_.options[3] = {"ATOMICS", meeting_ != Meeting::Atomic ? 0 : adds_floats ? 2 : 1};
  }

  void launch_in_packets(Loop loop) const {
    const Tuning& tuning = tuning_of(*loop.device);
    const Operand& table = loop.operands[table_];
    const auto stays = [](const Operand& operand) {
      return operand.role != Role::Side || operand.strides.empty() || operand.strides[0] == 0;
    };
    const bool shares = table.strides[0] != 0 && std::ranges::all_of(loop.operands, stays);
    const bool packs = meeting_ != Meeting::Atomic && (shares || table_ == 0 || !skips_);
    if (packs && loop.numel() >= tuning.packet_threshold) {
      const int64_t limit =
          std::min(tuning.packet_bytes / table.size(), shares ? kMaxPacket : kMaxUnshared);
      Loop rest = loop.take_packets(0, packet_for(loop.sizes[0], limit));
      launch_piece(std::move(loop), shares);
      loop = std::move(rest);
    }
    launch_piece(std::move(loop), /*shares=*/false);
  }

  int64_t table_word(const Loop& loop, int64_t longest) const {
    const Operand& table = loop.operands[table_];
    const int64_t word = std::clamp(longest, table.size(), loop.packet * table.size());
    const bool aligned = std::all_of(axes_.begin(), axes_.end(), [&](const Axis& axis) {
      return axis.stride * table.size() % word == 0;
    });
    return aligned && is_packed(loop, table, loop.packet, table.packet_stride) ? word
                                                                               : table.size();
  }

  // `shares` says whether the elements of a packet have the same indices.
  void launch_piece(Loop loop, bool shares) const {
    if (loop.numel() == 0) return;
    const Tuning& tuning = tuning_of(*loop.device);
    const bool lockstep = loop.numel() >= tuning.lockstep_threshold;
    Kernel kernel = kernel_;
    kernel.options[4] = {"TABLE_WORD",
                         shares && loop.packet > 1 ? table_word(loop, lockstep ? 8 : 16) : 0};
    if (meeting_ == Meeting::Ordered) {
      for (int d = 0; d < loop.rank(); ++d) {
        if (loop.operands[0].strides[d] == 0) move_dim(loop, d, loop.inner++);
      }
      // There may be few columns, and small workgroups spread them over the device.
      kernel.workgroup = static_cast<int>(loop.device->capabilities().subgroup_size);
    }
    if (lockstep) {
      kernel.lockstep_turns =
          static_cast<int>(at::ceil_div(tuning.lockstep_run, loop.count(0, loop.inner)));
    }
    for_each_piece(loop, 0, loop.inner, INT64_MAX, kMaxSteps,
                   [&](const Loop& piece) { launch(kernel, piece); });
  }

  int table_;
  c10::ArrayRef<Axis> axes_;
  Combine combine_;
  Meeting meeting_;
  bool skips_;  // Some elements may have to stay as they are.
  std::array<uint32_t, 2> arguments_;
  Kernel kernel_;
};

}  // namespace

void gather(const Bounds& bounds, c10::ArrayRef<Axis> axes, Loop loop) {
  Transfer("gather", 1, bounds, axes, Combine::Assign, Meeting::Ignored).run(std::move(loop));
}

void scatter(const Bounds& bounds, c10::ArrayRef<Axis> axes, Loop loop, Combine combine,
             Meeting meeting) {
  Transfer("scatter", 0, bounds, axes, combine, meeting).run(std::move(loop));
}

bool has_atomics(Combine combine, ScalarType dtype) {
  if (combine == Combine::Sum && (dtype == at::kLong || dtype == at::kComplexFloat)) return true;
  return combine != Combine::Assign && (dtype == at::kInt || dtype == at::kFloat);
}

}  // namespace torch_ext::kernels
