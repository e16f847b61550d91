#include "csrc/kernels/fft.h"

#include <bit>
#include <numeric>

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/launch.h"
#include "csrc/kernels/order.h"
#include "csrc/kernels/tuning.h"

namespace torch_ext::kernels {
namespace {

// A butterfly takes the square of a prime factor in time and in code.
constexpr std::array<int64_t, 6> kPrimes{2, 3, 5, 7, 11, 13};
constexpr int64_t kMaxRadix = 32;

// Butterflies that should lie side by side, where the points of one lie far apart.
constexpr int64_t kNeighbours = 8;

// A pass's radix, as the steps of shaders/fft_team.comp. Each divides the first.
struct Radix {
  std::array<int64_t, 4> steps{1, 1, 1, 1};

  int64_t points() const { return c10::multiply_integers(steps); }
  int64_t team() const { return points() / steps[0]; }
};

// The points that a workgroup can hold at once.
int64_t room_for(const Loop& loop) {
  const int64_t size = loop.operands[0].size();
  const int64_t shared = loop.device->capabilities().max_shared_bytes / (size / 2) * 7 / 8;
  return std::min(shared, max_unsplit_bytes(*loop.device) / size);
}

int64_t workgroup_for(const Loop& loop) {
  return std::min<int64_t>(tuning_of(*loop.device).fft_team,
                           std::bit_floor(loop.device->capabilities().max_workgroup));
}

// The largest that divides the length, if so many butterflies share a workgroup.
Radix radix_for(const Loop& loop, int64_t length, int64_t sharing) {
  Radix best;
  const int64_t limit = std::clamp(tuning_of(*loop.device).fft_radix, kPrimes.back(), kMaxRadix);
  for (int64_t packet = limit; packet > 1; --packet) {
    if (length % packet != 0) continue;
    const int64_t most = std::min(workgroup_for(loop), room_for(loop) / packet) / sharing;
    Radix radix{{packet, 1, 1, 1}};
    for (size_t s = 1; s < radix.steps.size(); ++s) {
      const int64_t common = std::gcd(length / radix.points(), packet);
      int64_t step = std::clamp<int64_t>(most / radix.team(), 1, common);
      while (common % step != 0) --step;
      radix.steps[s] = step;
    }
    if (radix.points() > best.points()) best = radix;
  }
  return best;
}

c10::SmallVector<Radix, 4> radices_of(const Loop& loop, int dim) {
  int64_t length = loop.sizes[dim];
  const bool is_dense = std::ranges::all_of(loop.operands, [&](const Operand& operand) {
    return operand.strides[dim] <= loop.operands[0].size();
  });
  const Radix whole = radix_for(loop, length, 1);
  if (is_dense && whole.points() == length) return {whole};
  c10::SmallVector<Radix, 4> radices;
  do {
    length /= radices.emplace_back(radix_for(loop, length, kNeighbours)).points();
  } while (length > 1);
  return radices;
}

// The butterflies that join transforms of length `done` into ones `radix` times as long, with a
// butterfly's points as dimension 0. A further operand is its place in the shorter transforms.
Loop butterflies_of(Loop loop, int dim, int64_t done, int64_t radix) {
  const int64_t count = loop.sizes[dim] /= radix;
  loop.split_dim(dim, done);
  loop.insert_dim(0, radix);
  for (Operand& operand : loop.operands) operand.strides[0] = operand.strides[dim + 1] * count;
  c10::DimVector& written = loop.operands[0].strides;
  written[0] = written[dim + 2];
  written[dim + 2] *= radix;
  loop.add_counter(dim + 1, at::kInt, Role::Side);
  sort_and_merge(loop, 1, loop.rank(), 1);
  return loop;
}

void launch_teams(Loop loop, const Radix& radix) {
  const auto lies_across = [&](const Operand& operand) {
    return loop.rank() > 1 && std::abs(operand.strides[1]) < std::abs(operand.strides[0]) ? 1 : 0;
  };
  const int team_shift = static_cast<int>(std::bit_width<uint64_t>(radix.team() - 1));
  const int64_t wanted = std::max<int64_t>(
      tuning_of(*loop.device).row_workgroup >> team_shift,
      lies_across(loop.operands[0]) + lies_across(loop.operands[1]) > 0 ? kNeighbours : 1);
  const auto teams = static_cast<int>(std::bit_floor<uint64_t>(
      std::min({wanted, workgroup_for(loop) >> team_shift, room_for(loop) / radix.points()})));
  const Kernel kernel{.engine = "fft_team",
                      .function = {"fourier", "butterfly"},
                      .compute = loop.operands[0].dtype,
                      .options = {{{"SECOND", radix.steps[1]},
                                   {"THIRD", radix.steps[2]},
                                   {"FOURTH", radix.steps[3]},
                                   {"TEAM_SHIFT", team_shift},
                                   {"READS_ACROSS", lies_across(loop.operands[1])},
                                   {"WRITES_ACROSS", lies_across(loop.operands[0])}}},
                      .team_shift = team_shift,
                      .workgroup = teams << team_shift};
  loop.take_packets(0, radix.steps[0], /*spread=*/true);
  loop.inner = 1;
  launch(kernel, loop);
}

void launch_butterflies(Loop loop, const Radix& radix) {
  if (radix.team() > 1) return launch_teams(std::move(loop), radix);
  const Tuning& tuning = tuning_of(*loop.device);
  Kernel kernel{"fft", {"fourier", "butterfly"}, loop.operands[0].dtype};
  if (loop.numel() >= tuning.lockstep_threshold) {
    kernel.lockstep_turns = static_cast<int>(tuning.lockstep_run);
  }
  loop.take_packets(0, loop.sizes[0]);
  sort_and_merge(loop, 0, loop.rank(), 1);
  launch(kernel, loop);
}

// Where a butterfly's points lie further apart than one launch reaches, a copy gathers them.
void run_pass(const Loop& loop, const Radix& radix) {
  Loop near = loop;
  std::array<c10::DataPtr, 3> memory;
  for (size_t k = 0; loop.operands[k].source == Source::Memory; ++k) {
    const Operand& far = loop.operands[k];
    if (loop.sizes[0] * std::abs(far.strides[0]) <= max_unsplit_bytes(*loop.device)) continue;
    near.operands[k] = temporary(loop, far.dtype, memory.at(k));
    near.operands[k].seen_as = far.seen_as;
    if (k > 0) copy({loop.device, loop.sizes, {near.operands[k], far}});
  }
  launch_butterflies(near, radix);
  if (memory[0]) copy({loop.device, loop.sizes, {loop.operands[0], near.operands[0]}});
}

}  // namespace

bool is_fft_length(int64_t length) {
  for (const int64_t prime : kPrimes) {
    while (length % prime == 0) length /= prime;
  }
  return length == 1;
}

void fft(const Loop& loop, int dim, bool forward, double scale) {
  if (loop.numel() == 0) return;
  TORCH_CHECK(loop.sizes[dim] <= INT32_MAX, "A transform must have fewer than 2^31 points");
  const ScalarType dtype = loop.operands[0].dtype;
  const ScalarType real = c10::toRealValueType(dtype);
  const auto radices = radices_of(loop, dim);
  const auto passes = static_cast<int>(radices.size());
  // Passes alternate between the output and a spare, so that the last one writes the output. In
  // place, the first must not.
  const bool in_place = loop.operands[0].origin == loop.operands[1].origin;
  std::array<c10::DataPtr, 2> memory;
  const auto spare = [&](int k) { return temporary(loop, dtype, memory[k]); };
  const std::array targets{loop.operands[0], passes > 1 ? spare(0) : loop.operands[0]};

  Loop step = loop;
  if (step.operands.size() == 2) step.operands[1].seen_as = dtype;
  int64_t done = 1;
  for (int pass = 0; pass < passes; ++pass) {
    const int left = passes - 1 - pass;
    const bool collides = in_place && pass == 0 && left > 0 && left % 2 == 0;
    step.operands[0] = collides ? spare(1) : targets[left % 2];
    Loop butterflies = butterflies_of(step, dim, done, radices[pass].points());
    done *= radices[pass].points();
    butterflies.operands.append({constant(static_cast<int>(done), Role::Side),
                                 constant(forward ? 1 : -1, real, Role::Side),
                                 constant(left == 0 ? scale : 1, real, Role::Side)});
    run_pass(butterflies, radices[pass]);
    step.operands = {step.operands[0], step.operands[0]};
  }
}

}  // namespace torch_ext::kernels
