// Eight threads share the Vulkan layer. `make tsan` runs this under ThreadSanitizer.
#include <algorithm>
#include <iostream>
#include <random>

#include "csrc/vulkan/device.h"
#include "csrc/vulkan/stream_pool.h"
#include "csrc/vulkan/trace.h"
#include "csrc/vulkan/transfer.h"

// The sanitizer cannot see the atomic counts by which lavapipe ends its fences' lives. Our layer
// never makes this call.
extern "C" [[gnu::visibility("default")]] const char* __tsan_default_suppressions() {
  return "race:pthread_mutex_destroy\nrace:pthread_cond_destroy\n";
}

namespace {

using namespace torch_ext::vulkan;

constexpr int kThreads = 8;
constexpr uint32_t kRounds = 200;
constexpr uint32_t kGroupSize = 64;
constexpr uint32_t kGroups = 32;
constexpr uint64_t kBytes = sizeof(uint32_t) * kGroupSize * kGroups;

constexpr const char* kAdd = R"(
#include "lib/prelude.glsl"
layout(local_size_x = 64) in;
struct Arguments { uint addend; };
#include "lib/addressing.glsl"
void main() { OUTPUT_WORD(4, 0, 4 * INVOCATION) = INPUT_WORD(4, 1, 4 * INVOCATION) + args.addend; }
)";

Slot slot_of(const Buffer& buffer) {
  return {{buffer.address(), buffer.address() + kBytes}, buffer.address()};
}

// Half of the threads make their own shader. All hop among a few streams, so they meet on each.
bool work(uint32_t seed) {
  Device& device = Device::get(0);
  const Shader shader{
      .name = "add", .source = kAdd, .outputs = 1, .inputs = 1, .argument_bytes = 4};
  static const Pipeline common(device, shader);
  const Pipeline& add = seed % 2 == 0 ? common : *new Pipeline(device, shader);
  std::minstd_rand choose(seed + 1);
  const auto hop = [&] {
    const Point point = device.stream().record(std::make_shared<Timestamp>());
    StreamPool::current(0) = choose() % 8 == 0 ? device.streams().next(true).id() : choose() % 4;
    device.stream().follow(point);
  };

  bool right = true;
  for (uint32_t round = 0; round < kRounds; ++round) {
    const Buffer first(device, kBytes, static_cast<Memory>(choose() % 3));
    const Buffer second(device, kBytes, static_cast<Memory>(choose() % 3));
    std::vector<uint32_t> words(kBytes / sizeof(uint32_t), round);
    upload(device, first.address(), words.data(), kBytes);
    const uint32_t steps = 1 + choose() % 8;
    for (uint32_t step = 0; step < steps; ++step) {
      const std::array slots{slot_of(second), slot_of(first)};
      device.stream().launch({add, slots, {&seed, 1}, kGroups, 2 * kBytes});
      if (choose() % 4 == 0) hop();
      device.stream().copy(Work::Copy, first.address(), second.address(), kBytes);
    }
    if (choose() % 16 == 0) device.streams().synchronize();
    download(device, words.data(), first.address(), kBytes);
    right = right && first.is_idle() && second.is_idle() &&
            std::ranges::count(words, round + steps * seed) == std::ssize(words);
  }
  return right;
}

}  // namespace

int main() {
  set_cause_source([] { return Cause{}; });
  std::atomic<int> right = 0;
  {
    std::vector<std::jthread> threads;
    for (uint32_t seed = 0; seed < kThreads; ++seed) {
      threads.emplace_back([&, seed] { right += work(seed) ? 1 : 0; });
    }
    // A profiler comes and goes meanwhile.
    for (int turn = 0; turn < 20; ++turn) {
      Timeline timeline;
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      timeline.stop();
    }
  }
  Device::drain_all();
  std::cout << right << " of " << kThreads << " threads had the right results\n";
  return right == kThreads ? 0 : 1;
}
