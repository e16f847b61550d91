#include "csrc/vulkan/waiting.h"

#include <atomic>

namespace torch_ext::vulkan {
namespace {

std::atomic<Waiter> chosen = wait_plainly;

}  // namespace

void wait_plainly(const WaitStep& step) {
  while (!step()) {
  }
}

void set_waiter(Waiter waiter) {
  chosen = waiter;
}

void wait_in_steps(const WaitStep& step) {
  chosen.load()(step);
}

}  // namespace torch_ext::vulkan
