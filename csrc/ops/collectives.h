// torch.distributed's operators. Their tensors travel through pinned memory to a backend that knows
// only the host, such as gloo.
#pragma once

namespace torch_ext::ops {

// Waits until no collective's thread uses the device or Python, before the process exits.
void outwait_collectives();

}  // namespace torch_ext::ops
