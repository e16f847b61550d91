// Vulkan does not say which invocation holds which element of a cooperative matrix, so we ask.
#pragma once

#include <optional>

#include "csrc/vulkan/device.h"

namespace torch_ext::kernels {

// A team of neighbouring invocations shares some rows, and its members take turns at runs of
// columns. An invocation's elements go through a run, then its rows, then its further runs.
struct MatrixLayout {
  int64_t team;
  int64_t run;
};

// The layout of both sums and left factors, if they share such a one. `cooperative` is the option
// of shaders/lib/prelude.glsl. The first call waits for the device, or during a capture gives none.
std::optional<MatrixLayout> matrix_layout(vulkan::Device& device, int64_t cooperative);

}  // namespace torch_ext::kernels
