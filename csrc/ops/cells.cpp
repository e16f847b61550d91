// What follows the two matrix products in one step of an LSTM or a GRU.
#include "csrc/ops/cells.h"

#include <ATen/ATen.h>

#include "csrc/kernels/terms.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/memory.h"
#include "csrc/ops/register.h"

namespace torch_ext::ops {
namespace {

using at::Tensor;
using kernels::element;
using kernels::Term;

// Checks the tensors of one step against a state, which is a batch of units.
class Step {
 public:
  Step(const char* name, const Tensor& state) : name_(name), state_(state) {
    TORCH_CHECK(state.dim() == 2, name, " expects a state of 2 dimensions, not ", state.sizes());
    check_dtype(name, state.scalar_type(), kFloats);
  }

  Tensor make(int64_t parts = 1) const {
    return make_empty({state_.size(0), parts * state_.size(1)}, state_.options());
  }

  // Zero if it is absent.
  Term units(const OptionalTensor& tensor) const {
    if (!is_given(tensor)) return kernels::number(0, state_.scalar_type());
    check(*tensor, state_.sizes());
    return *tensor;
  }

  Term gates(const char* name, const Tensor& tensor, int64_t parts) const {
    check(tensor, {state_.size(0), parts * state_.size(1)});
    return kernels::line(name, tensor.view({state_.size(0), parts, state_.size(1)}), 1);
  }

  Term bias(const char* name, const OptionalTensor& tensor, int64_t parts) const {
    if (!is_given(tensor)) return element(name, {});
    check(*tensor, {parts * state_.size(1)});
    return kernels::line(name, tensor->view({parts, state_.size(1)}), 0);
  }

  void run(kernels::Terms outputs, kernels::Terms inputs) const {
    kernels::visit({"cells", name_}, state_.scalar_type(), outputs, inputs);
  }

 private:
  void check(const Tensor& tensor, at::IntArrayRef sizes) const {
    TORCH_CHECK(tensor.sizes() == sizes && tensor.scalar_type() == state_.scalar_type(), name_,
                " expects a ", state_.scalar_type(), " tensor of size ", sizes, ", but got a ",
                tensor.scalar_type(), " tensor of size ", tensor.sizes());
  }

  const char* name_;
  const Tensor& state_;
};

std::tuple<Tensor, Tensor, Tensor> lstm(const Tensor& input_gates, const Tensor& hidden_gates,
                                        const Tensor& cell, const OptionalTensor& input_bias,
                                        const OptionalTensor& hidden_bias) {
  const Step step("lstm_cell", cell);
  const Tensor hidden = step.make(), next = step.make(), workspace = step.make(kLstmGates);
  step.run({element("NEXT_HIDDEN", hidden), element("NEXT_CELL", next),
            step.gates("WORKSPACE", workspace, kLstmGates)},
           {step.gates("INPUT_GATES", input_gates, kLstmGates),
            step.gates("HIDDEN_GATES", hidden_gates, kLstmGates),
            step.bias("INPUT_BIAS", input_bias, kLstmGates),
            step.bias("HIDDEN_BIAS", hidden_bias, kLstmGates), cell});
  return {hidden, next, workspace};
}

std::tuple<Tensor, Tensor, Tensor> lstm_backward(const OptionalTensor& of_hidden,
                                                 const OptionalTensor& of_next, const Tensor& cell,
                                                 const Tensor& next, const Tensor& workspace,
                                                 bool has_bias) {
  const Step step("lstm_cell_backward", cell);
  const Tensor of_gates = step.make(kLstmGates), of_cell = step.make();
  step.run({element("OF_CELL", of_cell), step.gates("OF_GATES", of_gates, kLstmGates)},
           {step.gates("WORKSPACE", workspace, kLstmGates), step.units(of_hidden),
            step.units(of_next), cell, step.units(next)});
  return {of_gates, of_cell, bias_gradient(of_gates, has_bias)};
}

std::tuple<Tensor, Tensor> gru(const Tensor& input_gates, const Tensor& hidden_gates,
                               const Tensor& hidden, const OptionalTensor& input_bias,
                               const OptionalTensor& hidden_bias) {
  const Step step("gru_cell", hidden);
  const Tensor next = step.make(), workspace = step.make(kGruWorkspace);
  step.run({element("NEXT_HIDDEN", next), step.gates("WORKSPACE", workspace, kGruWorkspace)},
           {step.gates("INPUT_GATES", input_gates, kGruGates),
            step.gates("HIDDEN_GATES", hidden_gates, kGruGates),
            step.bias("INPUT_BIAS", input_bias, kGruGates),
            step.bias("HIDDEN_BIAS", hidden_bias, kGruGates), hidden});
  return {next, workspace};
}

GruGradients gru_backward(const Tensor& gradient, const Tensor& workspace, bool has_bias) {
  const Step step("gru_cell_backward", gradient);
  const Tensor of_input_gates = step.make(kGruGates), of_hidden_gates = step.make(kGruGates);
  const Tensor of_hidden = step.make();
  step.run(
      {element("OF_HIDDEN", of_hidden), step.gates("OF_INPUT_GATES", of_input_gates, kGruGates),
       step.gates("OF_HIDDEN_GATES", of_hidden_gates, kGruGates)},
      {step.gates("WORKSPACE", workspace, kGruWorkspace), gradient});
  return with_biases(of_input_gates, of_hidden_gates, of_hidden, has_bias);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  add_kernel(m, "_thnn_fused_lstm_cell", lstm);
  add_kernel(m, "_thnn_fused_lstm_cell_backward_impl", lstm_backward);
  add_kernel(m, "_thnn_fused_gru_cell", gru);
  add_kernel(m, "_thnn_fused_gru_cell_backward", gru_backward);
}

}  // namespace
}  // namespace torch_ext::ops
