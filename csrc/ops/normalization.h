// What layer, group and batch norm share. Each is the same computation over another RowShape.
#pragma once

#include "csrc/ops/rows.h"
#include "csrc/ops/tensors.h"

namespace torch_ext::ops {

// For statistics and parameters: the input's dtype, or float32 where a half input has such
// parameters. Refuses any other mixture.
at::TensorOptions parameter_options(const at::Tensor& input, at::TensorList parameters);

// Of each row: the mean, and 1 / sqrt(variance + epsilon).
struct Statistics {
  at::Tensor mean;
  at::Tensor rstd;
};

// Batch norm's, updated in place. Either may be undefined.
struct RunningStatistics {
  at::Tensor mean;
  at::Tensor variance;
  double momentum = 0;
};

// Completes a loop for the forward functions of shaders/ops/normalization.glsl, and runs it.
// `add_data` adds the data inputs. Without `out`, only the statistics are written.
void normalize(const char* name, const RowShape& shape, const at::Tensor& input,
               const at::Tensor& out, const Statistics& found, double epsilon,
               RunningStatistics running, c10::function_ref<void(RowLoop&)> add_data);

// A layer's backward pass. An undefined weight is 1.
struct NormBackward {
  RowShape shape;
  at::Tensor input;
  at::Tensor gradient;
  Statistics saved;
  at::Tensor weight;

  // Adds the input, its gradient and the statistics. An undefined mean is 0, and such an rstd 1.
  RowLoop& add_data(RowLoop& loop) const;
  at::Tensor of_input(const char* name, at::MemoryFormat format) const;
  // Gives those that are wanted, in the shape `sizes`.
  std::pair<at::Tensor, at::Tensor> of_parameters(at::IntArrayRef sizes, at::TensorOptions options,
                                                  bool of_weight, bool of_bias) const;
};

}  // namespace torch_ext::ops
