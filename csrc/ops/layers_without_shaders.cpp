// Operators that the general fallback cannot serve. An entry leaves when it gets a shader.
#include <ATen/ATen.h>

#include "csrc/ops/register.h"

namespace torch_ext::ops {
namespace {

using OptionalTensor = std::optional<at::Tensor>;

at::Tensor biased(const at::Tensor& gates, const OptionalTensor& bias) {
  return bias && bias->defined() ? gates + *bias : gates;
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> lstm_cell(const at::Tensor& input_gates,
                                                         const at::Tensor& hidden_gates,
                                                         const at::Tensor& cell,
                                                         const OptionalTensor& input_bias,
                                                         const OptionalTensor& hidden_bias) {
  const at::Tensor sums = biased(input_gates, input_bias) + biased(hidden_gates, hidden_bias);
  const auto gates = sums.chunk(4, 1);  // Input, forget, candidate, output.
  const at::Tensor next = gates[1].sigmoid() * cell + gates[0].sigmoid() * gates[2].tanh();
  return {gates[3].sigmoid() * next.tanh(), next, sums};
}

std::tuple<at::Tensor, at::Tensor> gru_cell(const at::Tensor& input_gates,
                                            const at::Tensor& hidden_gates,
                                            const at::Tensor& hidden,
                                            const OptionalTensor& input_bias,
                                            const OptionalTensor& hidden_bias) {
  const auto of_input = biased(input_gates, input_bias).chunk(3, 1);
  const auto of_hidden = biased(hidden_gates, hidden_bias).chunk(3, 1);
  const at::Tensor reset = (of_input[0] + of_hidden[0]).sigmoid();
  const at::Tensor update = (of_input[1] + of_hidden[1]).sigmoid();
  const at::Tensor candidate = (of_input[2] + reset * of_hidden[2]).tanh();
  return {(hidden - candidate) * update + candidate, candidate};
}

// The CPU has no fused cells. Registered above autograd too, these need no backward kernel, and
// nothing reads the workspace that they return last.
void add_cells(torch::Library& library) {
  library.impl("_thnn_fused_lstm_cell", lstm_cell);
  library.impl("_thnn_fused_gru_cell", gru_cell);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  using torch::CppFunction;
  // ATen's composite refuses an empty batch.
  m.impl("native_group_norm", CppFunction::makeFromBoxedFunction<run_on_cpu>());
  // Its composite goes through batch norm, which loses digits where the variance is small.
  m.impl("native_layer_norm", CppFunction::makeFromBoxedFunction<run_on_cpu>());
  add_cells(m);
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, m) {
  add_cells(m);
}

}  // namespace
}  // namespace torch_ext::ops
