// Operators that the general fallback cannot serve. An entry leaves when it gets a shader.
#include <ATen/ATen.h>

#include "csrc/ops/register.h"

namespace torch_ext::ops {
namespace {

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  using torch::CppFunction;
  // ATen's composite refuses an empty batch.
  m.impl("native_group_norm", CppFunction::makeFromBoxedFunction<run_on_cpu>());
  // Its composite goes through batch norm, which loses digits where the variance is small.
  m.impl("native_layer_norm", CppFunction::makeFromBoxedFunction<run_on_cpu>());
}

}  // namespace
}  // namespace torch_ext::ops
