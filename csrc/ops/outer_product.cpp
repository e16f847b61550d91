// addr. An outer product sums nothing, so it is elementwise over ATen's broadcast of the vectors.
#include <ATen/NativeFunctions.h>
#include <ATen/native/LinearAlgebra.h>

#include "csrc/ops/pointwise.h"

namespace torch_ext::ops {
namespace {

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  pointwise<at::native::addr_stub>({{"arithmetic", "addr"}, kNumbers | kBools});
  add_kernel(m, "addr", at::native::addr);
  add_kernel(m, "addr.out", at::native::addr_out);
}

}  // namespace
}  // namespace torch_ext::ops
