#include "csrc/kernels/fft.h"

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/launch.h"
#include "csrc/kernels/order.h"
#include "csrc/kernels/tuning.h"

namespace torch_ext::kernels {
namespace {

// A butterfly takes the square of a prime factor in time and in code.
constexpr std::array<int64_t, 6> kPrimes{2, 3, 5, 7, 11, 13};
constexpr int64_t kMaxRadix = 32;

c10::DimVector radices_of(int64_t length, int64_t limit) {
  c10::DimVector radices;
  do {
    int64_t radix = std::clamp(limit, kPrimes.back(), kMaxRadix);
    while (length % radix != 0) --radix;
    radices.push_back(radix);
    length /= radix;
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

void launch_butterflies(Loop loop) {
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
void run_pass(const Loop& loop) {
  Loop near = loop;
  std::array<c10::DataPtr, 3> memory;
  for (size_t k = 0; loop.operands[k].source == Source::Memory; ++k) {
    const Operand& far = loop.operands[k];
    if (loop.sizes[0] * std::abs(far.strides[0]) <= max_unsplit_bytes(*loop.device)) continue;
    near.operands[k] = temporary(loop, far.dtype, memory.at(k));
    near.operands[k].seen_as = far.seen_as;
    if (k > 0) copy({loop.device, loop.sizes, {near.operands[k], far}});
  }
  launch_butterflies(near);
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
  const c10::DimVector radices = radices_of(loop.sizes[dim], tuning_of(*loop.device).fft_radix);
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
    Loop butterflies = butterflies_of(step, dim, done, radices[pass]);
    done *= radices[pass];
    butterflies.operands.append({constant(static_cast<int>(done), Role::Side),
                                 constant(forward ? 1 : -1, real, Role::Side),
                                 constant(left == 0 ? scale : 1, real, Role::Side)});
    run_pass(butterflies);
    step.operands = {step.operands[0], step.operands[0]};
  }
}

}  // namespace torch_ext::kernels
