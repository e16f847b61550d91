// Chooses the strategy and the tiles of an attention pass.
#pragma once

#include <c10/core/ScalarType.h>

#include "csrc/vulkan/device.h"

namespace torch_ext::kernels {

enum class AttentionPass : uint8_t { Forward, QueryGradients, KeyGradients, ScoreGradients };

// shaders/lib/attention_operands.glsl explains the terms.
struct AttentionPlan {
  const char* engine;
  int64_t workgroup;
  int64_t team;
  int64_t rows;
  int64_t columns;
  int64_t width;
  int64_t cooperative = 0;  // As in shaders/lib/prelude.glsl.
  int64_t matrix_run = 0;   // As in MatrixLayout, or zero where that is unknown.

  int64_t block() const { return workgroup / team * rows; }
  int64_t step() const { return team * columns; }
};

// `depth` is that of the deeper side.
AttentionPlan plan_attention(vulkan::Device& device, AttentionPass pass, c10::ScalarType dtype,
                             int64_t own_rows, int64_t depth);

}  // namespace torch_ext::kernels
