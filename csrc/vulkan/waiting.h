// How a thread waits for a device.
#pragma once

#include <functional>

namespace torch_ext::vulkan {

// Blocks for a fraction of a second at most. True once the wait is over.
using WaitStep = std::function<bool()>;

// Repeats the step until it gives true, or throws to abandon the wait. It may run any code between
// the steps, so nothing waits while it holds a lock.
using Waiter = void (*)(const WaitStep& step);

void wait_plainly(const WaitStep& step);

void set_waiter(Waiter waiter);

void wait_in_steps(const WaitStep& step);

}  // namespace torch_ext::vulkan
