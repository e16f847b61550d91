// What the fused and the composed forms of the recurrent cells share.
#pragma once

#include <ATen/core/Tensor.h>

#include "csrc/ops/tensors.h"

namespace torch_ext::ops {

inline constexpr int64_t kLstmGates = 4;
inline constexpr int64_t kGruGates = 3;
inline constexpr int64_t kGruWorkspace = 5;

inline at::Tensor bias_gradient(const at::Tensor& of_gates, bool has_bias) {
  return has_bias ? of_gates.sum(0) : at::Tensor();
}

using GruGradients = std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor, at::Tensor>;

inline GruGradients with_biases(const at::Tensor& of_input_gates, const at::Tensor& of_hidden_gates,
                                const at::Tensor& of_hidden, bool has_bias) {
  return {of_input_gates, of_hidden_gates, of_hidden, bias_gradient(of_input_gates, has_bias),
          bias_gradient(of_hidden_gates, has_bias)};
}

// The fused operators' results, from ordinary operators.
namespace composed {

std::tuple<at::Tensor, at::Tensor, at::Tensor> lstm(const at::Tensor& input_gates,
                                                    const at::Tensor& hidden_gates,
                                                    const at::Tensor& cell,
                                                    const OptionalTensor& input_bias,
                                                    const OptionalTensor& hidden_bias);

std::tuple<at::Tensor, at::Tensor> gru(const at::Tensor& input_gates,
                                       const at::Tensor& hidden_gates, const at::Tensor& hidden,
                                       const OptionalTensor& input_bias,
                                       const OptionalTensor& hidden_bias);

}  // namespace composed
}  // namespace torch_ext::ops
