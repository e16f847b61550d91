// Launches the shaders that torch.compile generates. torch_ext/inductor/ writes and plans them, and
// shaders/fused.comp holds the other half.
#pragma once

#include <ATen/core/Tensor.h>

#include "csrc/vulkan/pipeline.h"

namespace torch_ext::kernels {

struct FusedDispatch {
  const vulkan::Pipeline* pipeline;
  std::vector<uint32_t> arguments;  // They follow the call's numbers.
  uint32_t groups;
};

struct FusedPlan {
  std::vector<FusedDispatch> dispatches;
  uint64_t workspace_bytes;  // If there are any, they take the first slot.
  uint64_t elements;
  uint64_t steps;  // About how much arithmetic an element takes.
};

// The pipeline lives as long as the process. A fault cites the first word of the shader's name.
const vulkan::Pipeline* fused_pipeline(vulkan::Device& device, vulkan::Shader shader,
                                       bool reports_faults);

// The tensors are the outputs, then the inputs. A shader's indices count from their first elements.
void launch_fused(const FusedPlan& plan, c10::ArrayRef<const at::Tensor*> tensors,
                  c10::ArrayRef<uint64_t> numbers);

}  // namespace torch_ext::kernels
