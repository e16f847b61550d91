#include "csrc/kernels/window.h"

#include <ATen/ceil_div.h>
#include <c10/util/TypeCast.h>

#include <bit>
#include <cmath>

#include "csrc/kernels/launch.h"
#include "csrc/kernels/order.h"
#include "csrc/kernels/tuning.h"

namespace torch_ext::kernels {
namespace {

constexpr int64_t kMaxPacket = 16;
// Far below the trips at which older Mesa ends a loop, and a small part of a GPU's watchdog.
constexpr int64_t kMaxRun = 4096;
constexpr int64_t kMinRun = 64;            // Shorter ones do not repay another pass.
constexpr int64_t kOperationsPerTap = 16;  // Multiply-adds that take as long as its load.

int32_t narrowed(int64_t value) {
  return c10::checked_convert<int32_t>(value, "a window's 32-bit position");
}

// With room for the rounding of `count` positions in float32.
Band widened(const Band& band, int64_t count) {
  const double slack = (count * band.step + std::abs(band.low) + std::abs(band.high) + 1) * 0x1p-21;
  return {band.step, band.low - slack, band.high + slack};
}

// An axis as one direction walks it: from a result's position to those of its sources.
struct Walk {
  Walk(const WindowAxis& axis, Direction direction, int64_t results, int64_t sources)
      : axis(axis),
        backward(direction == Direction::Backward),
        results(results),
        sources(sources),
        band(widened(axis.band, backward ? sources : results)),
        taps(std::min(axis.taps, sources)) {
    if (!backward) return;
    band = band.step == 0
               ? Band{0, 0, static_cast<double>(sources)}
               : widened({1 / band.step, -band.high / band.step, -band.low / band.step}, results);
    taps = static_cast<int64_t>(std::min<double>(band.high - band.low + 1, sources));
    for (const int64_t edge : {int64_t{0}, results - 1}) {
      const auto [begin, end] = sources_of({edge, edge + 1});
      taps = std::max(taps, end - begin);
    }
  }

  Extent sources_of(Extent positions) const {
    const auto inside = [&](double x) {
      return static_cast<int64_t>(std::clamp<double>(x, 0, sources - 1));
    };
    const int64_t first = inside(std::ceil(positions.begin * band.step + band.low));
    const int64_t last = inside(std::floor((positions.end - 1) * band.step + band.high));
    return {backward && positions.begin == 0 ? 0 : first,
            backward && positions.end == results ? sources : std::max(first, last) + 1};
  }

  WindowAxis axis;
  bool backward;
  int64_t results;
  int64_t sources;
  Band band;
  int64_t taps;
  c10::SmallVector<int64_t, 2> strides;  // In bytes, for each source.
  int64_t tap_stride = 0;
  int position = 0;  // The operand that holds it.
};

// One pass over the windows. Its loops hold the results, then the sources, then anything else.
struct Pass {
  Function kind;
  WindowFold fold;
  ScalarType compute;
  int fraction_bits;
  c10::SmallVector<Walk, 3> walks;
  bool split = false;

  int sources() const { return static_cast<int>(walks[0].strides.size()); }

  int64_t taps() const {
    int64_t product = 1;
    for (const Walk& walk : walks) product *= walk.taps;
    return product;
  }

  void run(const Loop& loop) const {
    const int64_t shares = std::max<int64_t>(tuning_of(*loop.device).invocations / loop.numel(), 1);
    const int64_t longest = std::clamp(taps() / shares, kMinRun, kMaxRun);
    taps() <= longest ? cut(loop) : run_in_parts(loop, longest);
  }

  // Folds parts of each window apart, and then the parts, which are in the window's own order.
  void run_in_parts(Loop loop, int64_t longest) const {
    Pass first = *this;
    first.split = true;
    first.fraction_bits = 0;
    Loop parts = loop;
    const auto axes = static_cast<int>(walks.size());
    for (int a = 0; a < axes; ++a) parts.insert_dim(1, 1);
    for (int a = axes - 1; a >= 0; --a) {
      const int64_t length = first.walks[a].taps = std::min(walks[a].taps, longest);
      longest /= length;
      parts.sizes[axes - a] = at::ceil_div(walks[a].taps, length);
    }
    for (int a = 0; a < axes; ++a) {
      c10::DimVector strides(parts.rank(), 0);
      strides[axes - a] = first.walks[a].taps;
      parts.add_index(strides, at::kInt, Role::Side);
      parts.operands.push_back(constant(narrowed(first.walks[a].taps), Role::Side));
    }

    const int64_t count = parts.count(1, 1 + axes);
    Walk across(sliding_axis(count, 1, 0), Direction::Forward, 1, count);
    loop.operands.resize(loop.outputs);
    std::array<c10::DataPtr, 2> memory;
    for (int k = 0; k < loop.outputs; ++k) {
      Operand held = temporary(parts, loop.operands[k].seen_as, memory.at(k));
      parts.operands[k] = held;
      across.strides.push_back(held.strides[1]);
      held.strides.erase(held.strides.begin() + 1, held.strides.begin() + 1 + axes);
      loop.operands.push_back(std::move(held));
    }
    across.position = static_cast<int>(loop.operands.size());
    loop.add_index(c10::DimVector(loop.rank(), 0), at::kInt, Role::Side);
    first.cut(parts);
    const bool selects = loop.outputs == 2;
    Pass{kSliding, selects ? fold : WindowFold::Sum, compute, fraction_bits, {across}}.run(loop);
  }

  // Halves the results until one launch reaches all that their windows cover.
  void cut(const Loop& loop) const {
    Loop near = loop;
    c10::DimVector starts;
    int64_t reach = 0;
    std::pair<double, int> best_cut{0, -1};
    for (const Walk& walk : walks) {
      const Operand& position = loop.operands[walk.position];
      const auto [begin, end] =
          walk.sources_of({position.origin, position.origin + loop.extent(position).end});
      starts.push_back(begin);
      for (int k = 0; k < sources(); ++k) {
        Operand& source = near.operands[loop.outputs + k];
        source.origin += begin * walk.strides[k];
        source.reach +=
            (end - begin - 1) * walk.strides[k] + (walk.axis.taps - 1) * walk.tap_stride;
        reach = std::max(reach, source.reach);
      }
      for (int d = 0; d < loop.rank(); ++d) {
        const double saved = (loop.sizes[d] - 1) * position.strides[d] * walk.band.step *
                             std::ranges::max(walk.strides);
        if (saved > best_cut.first) best_cut = {saved, d};
      }
    }
    const int dim = best_cut.second;
    if (reach < max_unsplit_bytes(*loop.device) || dim < 0) {
      return for_each_reachable_piece(near,
                                      [&](const Loop& piece) { launch_in_packets(piece, starts); });
    }
    const int64_t half = loop.sizes[dim] / 2;
    for (const auto& [start, length] :
         {std::pair{int64_t{0}, half}, {half, loop.sizes[dim] - half}}) {
      Loop piece = loop;
      piece.narrow(dim, start, length);
      cut(piece);
    }
  }

  // A packet's elements lie in different planes and share one window, which is worked out once.
  void launch_in_packets(Loop loop, c10::IntArrayRef starts) const {
    const Tuning& tuning = tuning_of(*loop.device);
    const auto shares_windows = [&](int d) {
      return loop.sizes[d] > 1 && std::ranges::all_of(loop.operands, [&](const Operand& operand) {
               return operand.role == Role::Data || operand.source == Source::Constant ||
                      operand.strides[d] == 0;
             });
    };
    int dim = 0;
    while (dim < loop.rank() && !shares_windows(dim)) ++dim;
    if (dim == loop.rank() || loop.numel() < tuning.packet_threshold) {
      return launch_packets(std::move(loop), starts);
    }
    const int64_t limit =
        (dim == 0 ? tuning.packet_bytes : tuning.transposed_bytes) / loop.operands[0].size();
    int64_t packet = std::clamp<int64_t>(limit, 1, std::min(loop.sizes[dim], kMaxPacket));
    // launch() moves a power of two in words, and cannot see the strides between taps.
    if (std::has_single_bit(static_cast<uint64_t>(packet)) && !taps_align(loop, dim, packet)) {
      --packet;
    }
    Loop rest = loop.take_packets(dim, packet);
    if (loop.rank() == 0) loop.insert_dim(0, 1);
    launch_packets(std::move(loop), starts);
    if (rest.numel() > 0) launch_in_packets(std::move(rest), starts);
  }

  bool taps_align(const Loop& loop, int dim, int64_t packet) const {
    for (int k = 0; k < sources(); ++k) {
      const Operand& source = loop.operands[loop.outputs + k];
      if (source.strides[dim] != source.size()) continue;
      const int64_t word = std::min<int64_t>(packet * source.size(), 16);
      for (const Walk& walk : walks) {
        if ((walk.strides[k] | walk.tap_stride) % word != 0) return false;
      }
    }
    return true;
  }

  void launch_packets(Loop loop, c10::IntArrayRef starts) const {
    const bool backward = walks[0].backward;
    const bool dilated = std::ranges::any_of(walks, [](auto& w) { return w.axis.dilation != 1; });
    const bool tap_strides = std::ranges::any_of(walks, [](auto& w) { return w.tap_stride != 0; });
    c10::SmallVector<uint32_t, 48> words;  // An Axis of shaders/window.comp for each walk.
    for (size_t a = 0; a < walks.size(); ++a) {
      const Walk& walk = walks[a];
      words.push_back(backward ? walk.results : walk.sources);
      words.push_back(backward ? walk.sources : walk.results);
      words.push_back(starts[a]);
      words.append(walk.strides.begin(), walk.strides.end());
      if (dilated) words.push_back(narrowed(walk.axis.dilation));
      if (tap_strides) words.push_back(walk.tap_stride);
      if (backward) {
        for (const double x : {walk.band.step, walk.band.low, walk.band.high}) {
          words.push_back(std::bit_cast<uint32_t>(static_cast<float>(x)));
        }
      }
      words.append(walk.axis.parameters.begin(), walk.axis.parameters.end());
    }
    if (fraction_bits > 0) loop.operands.push_back(constant(fraction_bits, Role::Side));
    launch({.engine = "window",
            .function = kind,
            .compute = compute,
            .options = {{{"FOLD", static_cast<int64_t>(fold)},
                         {"BACKWARD", backward},
                         {"AXES", std::ssize(walks)},
                         {"SOURCES", sources()},
                         {"PARAMETERS", std::ssize(walks[0].axis.parameters)},
                         {"DILATED", dilated},
                         {"TAP_STRIDES", tap_strides},
                         {"SPLIT", split},
                         {"FIXED_POINT", fraction_bits > 0}}},
            .arguments = {words.data(), words.size()},
            .arithmetic = taps() * loop.packet * kOperationsPerTap},
           loop);
  }
};

}  // namespace

WindowAxis sliding_axis(int64_t taps, int64_t stride, int64_t padding, int64_t dilation) {
  const int32_t span = narrowed((taps - 1) * dilation);
  return {{static_cast<double>(stride), static_cast<double>(-padding),
           static_cast<double>(span - padding)},
          taps,
          {span, narrowed(stride), narrowed(padding)},
          dilation};
}

void fold_windows(const Windows& windows, WindowFold fold, Direction direction,
                  at::TensorList results, at::TensorList sources) {
  if (results[0].numel() == 0) return;
  const auto axes = static_cast<int>(windows.axes.size());
  const auto outputs = static_cast<int>(results.size());
  c10::SmallVector<at::Tensor, 8> tensors(results.begin(), results.end());
  tensors.append(sources.begin(), sources.end());
  tensors.append(windows.steering);
  if (windows.table.defined()) tensors.push_back(windows.table);
  Loop loop = loop_of(tensors, outputs);

  // A bool adds as an int does.
  const ScalarType dtype =
      sources[0].scalar_type() == at::kBool ? at::kInt : sources[0].scalar_type();
  for (Operand& operand : loop.operands) operand.seen_as = value_dtype(dtype);
  if (fold == WindowFold::Maximum) {
    loop.operands[direction == Direction::Forward ? 1 : 2].seen_as = at::kInt;
    const at::IntArrayRef sizes = (direction == Direction::Forward ? sources : results)[0].sizes();
    narrowed(c10::multiply_integers(sizes.end() - axes, sizes.end()));
  }
  for (size_t k = results.size() + sources.size(); k < tensors.size(); ++k) {
    loop.operands[k].role = Role::Own;
  }
  if (windows.table.defined()) {
    loop.operands.back().strides.assign(loop.rank(), 0);
    loop.operands.back().reach = (windows.table.numel() - 1) * windows.table.element_size();
  }

  Pass pass{windows.kind, fold, dtype, windows.fraction_bits};
  for (int a = 0; a < axes; ++a) {
    const int dim = axes - 1 - a;
    Walk& walk = pass.walks.emplace_back(windows.axes[a], direction, narrowed(loop.sizes[dim]),
                                         narrowed(sources[0].size(-1 - dim)));
    for (int k = 0; k < std::ssize(sources); ++k) {
      walk.strides.push_back(std::exchange(loop.operands[outputs + k].strides[dim], 0));
    }
    walk.tap_stride = walk.axis.tap_stride * sources[0].element_size();
    walk.position = static_cast<int>(loop.operands.size());
    loop.add_counter(dim, at::kInt, Role::Side);
  }
  sort_and_merge(loop, 0, loop.rank(), 0);
  pass.run(loop);
}

}  // namespace torch_ext::kernels
