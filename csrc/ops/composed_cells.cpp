// The recurrent cells in ordinary operators. PyTorch has no CPU kernels for the fused ones, and a
// device without float64 needs some to fall back on.
#include <ATen/ATen.h>
#include <torch/library.h>

#include "csrc/ops/cells.h"

namespace torch_ext::ops::composed {
namespace {

using at::Tensor;

Tensor plus(const Tensor& tensor, const OptionalTensor& other) {
  return is_given(other) ? tensor + *other : tensor;
}

std::tuple<Tensor, Tensor, Tensor> lstm_backward(const OptionalTensor& of_hidden,
                                                 const OptionalTensor& of_next, const Tensor& cell,
                                                 const Tensor& next, const Tensor& workspace,
                                                 bool has_bias) {
  const auto gates = workspace.chunk(kLstmGates, 1);
  const Tensor squashed = next.tanh(), gradient = plus(at::zeros_like(next), of_hidden);
  const Tensor total = plus(at::tanh_backward(gradient * gates[3], squashed), of_next);
  const Tensor of_gates = at::cat(
      {at::sigmoid_backward(total * gates[2], gates[0]),
       at::sigmoid_backward(total * cell, gates[1]), at::tanh_backward(total * gates[0], gates[2]),
       at::sigmoid_backward(gradient * squashed, gates[3])},
      1);
  return {of_gates, total * gates[1], bias_gradient(of_gates, has_bias)};
}

GruGradients gru_backward(const Tensor& gradient, const Tensor& workspace, bool has_bias) {
  const auto saved = workspace.chunk(kGruWorkspace, 1);
  const Tensor &reset = saved[0], &keep = saved[1], &candidate = saved[2];
  const Tensor of_candidate = at::tanh_backward(gradient * (1 - keep), candidate);
  const Tensor of_reset = at::sigmoid_backward(of_candidate * saved[4], reset);
  const Tensor of_keep = at::sigmoid_backward(gradient * (saved[3] - candidate), keep);
  return with_biases(at::cat({of_reset, of_keep, of_candidate}, 1),
                     at::cat({of_reset, of_keep, of_candidate * reset}, 1), gradient * keep,
                     has_bias);
}

TORCH_LIBRARY_IMPL(aten, CPU, m) {
  m.impl("_thnn_fused_lstm_cell", lstm);
  m.impl("_thnn_fused_lstm_cell_backward_impl", lstm_backward);
  m.impl("_thnn_fused_gru_cell", gru);
  m.impl("_thnn_fused_gru_cell_backward", gru_backward);
}

}  // namespace

std::tuple<Tensor, Tensor, Tensor> lstm(const Tensor& input_gates, const Tensor& hidden_gates,
                                        const Tensor& cell, const OptionalTensor& input_bias,
                                        const OptionalTensor& hidden_bias) {
  const auto sums =
      (plus(input_gates, input_bias) + plus(hidden_gates, hidden_bias)).chunk(kLstmGates, 1);
  const std::array gates{sums[0].sigmoid(), sums[1].sigmoid(), sums[2].tanh(), sums[3].sigmoid()};
  const Tensor next = gates[1] * cell + gates[0] * gates[2];
  return {gates[3] * next.tanh(), next, at::cat(gates, 1)};
}

std::tuple<Tensor, Tensor> gru(const Tensor& input_gates, const Tensor& hidden_gates,
                               const Tensor& hidden, const OptionalTensor& input_bias,
                               const OptionalTensor& hidden_bias) {
  const auto seen = plus(input_gates, input_bias).chunk(kGruGates, 1);
  const auto recalled = plus(hidden_gates, hidden_bias).chunk(kGruGates, 1);
  const Tensor reset = (seen[0] + recalled[0]).sigmoid(), keep = (seen[1] + recalled[1]).sigmoid();
  const Tensor candidate = (seen[2] + reset * recalled[2]).tanh();
  return {candidate + keep * (hidden - candidate),
          at::cat({reset, keep, candidate, hidden, recalled[2]}, 1)};
}

}  // namespace torch_ext::ops::composed
