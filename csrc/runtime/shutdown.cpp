#include "csrc/runtime/shutdown.h"

#include <ATen/ops/empty.h>
#include <c10/core/InferenceMode.h>

#include "csrc/runtime/device.h"
#include "csrc/vulkan/instance.h"

namespace torch_ext::runtime {
namespace {

// backward() returns before the device's autograd thread has dropped its last task, which may need
// the GIL, and asking for that during shutdown aborts the process. The thread takes tasks in order,
// so it is past that one once it has run a task that holds nothing of Python's.
void outwait_autograd(c10::DeviceIndex index) {
  const c10::InferenceMode with_autograd(false);
  const at::Tensor leaf =
      at::empty({0}, at::TensorOptions(c10::Device(kDeviceType, index)).dtype(at::kFloat));
  leaf.requires_grad_().backward(leaf.detach());
}

}  // namespace

void drain() {
  if (vulkan::in_forked_child()) return;
  for (c10::DeviceIndex index = 0; index < vulkan::kMaxDevices; ++index) {
    if (vulkan::Device::is_open(index)) outwait_autograd(index);
  }
  vulkan::Device::drain_all();
}

}  // namespace torch_ext::runtime
