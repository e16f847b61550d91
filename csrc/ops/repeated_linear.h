// A linear layer that each step of a sequence applies to what the step before it gave.
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

namespace torch_ext::ops {

// Tracers and function transforms know little of fused operators and of derivatives written in C++.
bool are_ordinary(at::TensorList tensors);

// Autograd would give the weight a whole gradient for each step, and add them up. Here one product
// serves all steps.
class RepeatedLinear {
 public:
  // `rows` has each step's batch size. The bias may be undefined.
  RepeatedLinear(const at::Tensor& weight, const at::Tensor& bias, c10::SymIntArrayRef rows);

  // At most once for each step.
  at::Tensor operator()(size_t step, const at::Tensor& input) const;

 private:
  at::Tensor weight_;
  at::Tensor bias_;
  // Each step's stand-ins. In the backward pass they carry its output's gradient, and its input.
  std::vector<at::Tensor> for_gradients_;
  std::vector<at::Tensor> for_inputs_;
};

}  // namespace torch_ext::ops
