#include "csrc/ops/repeated_linear.h"

#include <ATen/ATen.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/autocast_mode.h>
#include <torch/csrc/autograd/custom_function.h>

#include <numeric>

#include "csrc/ops/tensors.h"

namespace torch_ext::ops {
namespace {

using at::Tensor;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// Makes the stand-ins, which take no memory, and turns what they carry back into gradients.
struct AllSteps : torch::autograd::Function<AllSteps> {
  static variable_list forward(AutogradContext* context, const Tensor& weight,
                               const OptionalTensor& bias, int64_t rows) {
    context->saved_data["has_bias"] = bias.has_value();
    return {at::empty_strided({rows, weight.size(0)}, {0, 0}, weight.options()),
            at::empty_strided({rows, weight.size(1)}, {0, 0}, weight.options())};
  }

  static variable_list backward(AutogradContext* context, const variable_list& carried) {
    const bool has_bias = context->saved_data["has_bias"].toBool();
    return {at::mm(carried[0].t(), carried[1].conj()), has_bias ? carried[0].sum(0) : Tensor(), {}};
  }
};

// In a struct, they are no inputs to autograd, which would expect gradients for them.
struct Parameters {
  Tensor weight;
  Tensor bias;
};

// Its backward pass uses recorded operators alone, so it has a derivative in turn.
struct OneStep : torch::autograd::Function<OneStep> {
  static Tensor forward(AutogradContext* context, const Tensor& input,
                        const Tensor& /*for_gradient*/, const Tensor& /*for_input*/,
                        const Parameters& parameters) {
    context->save_for_backward({input, parameters.weight});
    return at::linear(input, parameters.weight, parameters.bias);
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const Tensor of_input =
        context->needs_input_grad(0) ? at::mm(gradients[0], saved[1].conj()) : Tensor();
    return {of_input, gradients[0], saved[0], {}};
  }
};

// As autocast would for each product.
Tensor lowered(const Tensor& tensor) {
  constexpr auto kDevice = at::kPrivateUse1;
  if (!at::autocast::is_autocast_enabled(kDevice)) return tensor;
  return at::autocast::cached_cast(at::autocast::get_autocast_dtype(kDevice), tensor, kDevice);
}

}  // namespace

bool are_ordinary(at::TensorList tensors) {
  return !at::areAnyTensorSubclassLike(tensors) &&
         std::ranges::none_of(tensors, [](const Tensor& x) { return x._fw_grad(0).defined(); });
}

RepeatedLinear::RepeatedLinear(const Tensor& weight, const Tensor& bias, c10::SymIntArrayRef rows)
    : weight_(lowered(weight)), bias_(lowered(bias)) {
  const bool trains = at::GradMode::is_enabled() && weight_.requires_grad();
  if (!trains || !are_ordinary(weight_) || (bias_.defined() && !are_ordinary(bias_))) return;
  const at::IntArrayRef sizes = C10_AS_INTARRAYREF_SLOW(rows);
  const variable_list stand_ins =
      AllSteps::apply(weight_, if_defined(bias_), std::reduce(sizes.begin(), sizes.end()));
  for_gradients_ = stand_ins[0].split_with_sizes(sizes);
  for_inputs_ = stand_ins[1].split_with_sizes(sizes);
}

Tensor RepeatedLinear::operator()(size_t step, const Tensor& input) const {
  if (for_inputs_.empty() || !are_ordinary(input)) return at::linear(input, weight_, bias_);
  return OneStep::apply(lowered(input), for_gradients_[step], for_inputs_[step],
                        Parameters{weight_, bias_});
}

}  // namespace torch_ext::ops
