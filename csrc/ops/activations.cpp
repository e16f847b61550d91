// Activation functions and their gradients. Those that only clamp are in clamp.cpp.
#include <ATen/ATen.h>
#include <ATen/native/Activation.h>

#include "csrc/ops/pointwise.h"

namespace torch_ext::ops {
namespace {

using namespace at::meta;

constexpr Pointwise activation(const char* name, Dtypes accepted = kFloats, int rules = 0) {
  return {{"activations", name}, accepted, rules};
}

constexpr Pointwise kThreshold = activation("threshold", kReals);
constexpr Pointwise kShrinkBackward =
    activation("shrink_backward", kFloats, Pointwise::kNarrowArguments);

bool uses_tanh(std::string_view approximate) {
  return at::native::get_gelutype_enum(approximate) == at::native::GeluType::Tanh;
}

// The second output is exp(-|x|), as on the CPU. Our backward function does without it.
struct LogSigmoid : at::impl::MetaBase {
  void meta(const at::Tensor& self) {
    for (const int k : {0, 1}) set_output_contiguous(k, self.sizes(), self.options());
  }
};

void log_sigmoid(Structured<LogSigmoid>& op, const at::Tensor& self) {
  run_pointwise(activation("log_sigmoid"), at::TensorIteratorConfig()
                                               .add_output(op.output)
                                               .add_output(op.second_output)
                                               .add_const_input(self)
                                               .build());
}

at::Tensor& log_sigmoid_backward_out(const at::Tensor& gradient, const at::Tensor& self,
                                     const at::Tensor& /*buffer*/, at::Tensor& out) {
  run_pointwise(activation("log_sigmoid_backward"), at::TensorIteratorConfig()
                                                        .add_output(out)
                                                        .add_const_input(gradient)
                                                        .add_const_input(self)
                                                        .build());
  return out;
}

at::Tensor log_sigmoid_backward(const at::Tensor& gradient, const at::Tensor& self,
                                const at::Tensor& buffer) {
  at::Tensor result = at::empty_like(gradient);
  return log_sigmoid_backward_out(gradient, self, buffer, result);
}

void add_piecewise_linear(torch::Library& m) {
  pointwise<structured_threshold>(m, "threshold", "threshold.out", kThreshold);
  structured<structured_threshold_backward>(
      m, "threshold_backward", "threshold_backward.grad_input",
      [](auto& iter, auto& /*gradient*/, auto& /*self*/, auto& threshold) {
        run_with_scalars(kThreshold, iter, {threshold, 0});
      });
  pointwise<structured_leaky_relu>(m, "leaky_relu", "leaky_relu.out", activation("leaky_relu"));
  pointwise<structured_leaky_relu_backward>(m, "leaky_relu_backward",
                                            "leaky_relu_backward.grad_input",
                                            activation("leaky_relu_backward"));
  pointwise<structured_hardsigmoid>(m, "hardsigmoid", "hardsigmoid.out", activation("hardsigmoid"));
  pointwise<structured_hardsigmoid_backward>(m, "hardsigmoid_backward",
                                             "hardsigmoid_backward.grad_input",
                                             activation("hardsigmoid_backward"));
  pointwise<structured_softshrink>(m, "softshrink", "softshrink.out", activation("softshrink"));
  pointwise<structured_hardshrink>(m, "hardshrink", "hardshrink.out",
                                   activation("hardshrink", kFloats, Pointwise::kNarrowArguments));
  pointwise<structured_hardshrink_backward>(m, "hardshrink_backward",
                                            "hardshrink_backward.grad_input", kShrinkBackward);
  pointwise<structured_softshrink_backward>(m, "softshrink_backward",
                                            "softshrink_backward.grad_input", kShrinkBackward);

  pointwise<at::native::hardtanh_backward_stub>(activation("hardtanh_backward"));
  add_kernel(m, "hardtanh_backward", at::native::hardtanh_backward);
  add_kernel(m, "hardtanh_backward.grad_input", at::native::hardtanh_backward_out);
  pointwise<at::native::prelu_stub>(activation("leaky_relu"));
  pointwise<at::native::prelu_backward_stub>(activation("prelu_backward"));
  add_kernel(m, "_prelu_kernel", at::native::_prelu_kernel);
  add_kernel(m, "_prelu_kernel_backward", at::native::_prelu_kernel_backward);
}

void add_gated(torch::Library& m) {
  pointwise<structured_silu>(m, "silu", "silu.out", activation("silu", kInexact));
  pointwise<structured_silu_backward>(m, "silu_backward", "silu_backward.grad_input",
                                      activation("silu_backward", kInexact));
  structured<structured_gelu>(
      m, "gelu", "gelu.out", [](auto& iter, auto& /*self*/, auto approximate) {
        run_pointwise(activation(uses_tanh(approximate) ? "gelu_tanh" : "gelu"), iter);
      });
  structured<structured_gelu_backward>(
      m, "gelu_backward", "gelu_backward.grad_input",
      [](auto& iter, auto& /*gradient*/, auto& /*self*/, auto approximate) {
        run_pointwise(activation(uses_tanh(approximate) ? "gelu_tanh_backward" : "gelu_backward"),
                      iter);
      });

  pointwise<structured_mish>(m, "mish", "mish.out", activation("mish"));
  pointwise<at::native::mish_backward_stub>(activation("mish_backward"));
  add_kernel(m, "mish_backward", at::native::mish_backward);

  pointwise<at::native::hardswish_stub>(activation("hardswish"));
  pointwise<at::native::hardswish_backward_stub>(activation("hardswish_backward"));
  add_kernel(m, "hardswish", at::native::hardswish);
  add_kernel(m, "hardswish_", at::native::hardswish_);
  add_kernel(m, "hardswish.out", at::native::hardswish_out);
  add_kernel(m, "hardswish_backward", at::native::hardswish_backward);

  pointwise<structured_glu>(m, "glu", "glu.out", activation("glu"));
  pointwise<at::native::glu_backward_stub>(activation("glu_backward"));
  pointwise<at::native::glu_jvp_stub>(activation("glu_jvp"));
  // Despite their names, these two serve any device.
  add_kernel(m, "glu_backward", at::native::glu_backward_cpu);
  add_kernel(m, "glu_backward.grad_input", at::native::glu_backward_cpu_out);
  add_kernel(m, "glu_jvp", at::native::glu_jvp);
  add_kernel(m, "glu_backward_jvp", at::native::glu_backward_jvp);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  add_piecewise_linear(m);
  add_gated(m);
  pointwise<structured_elu>(m, "elu", "elu.out", activation("elu"));
  pointwise<structured_elu_backward>(m, "elu_backward", "elu_backward.grad_input",
                                     activation("elu_backward"));
  pointwise<structured_softplus>(m, "softplus", "softplus.out", activation("softplus"));
  pointwise<structured_softplus_backward>(m, "softplus_backward", "softplus_backward.grad_input",
                                          activation("softplus_backward"));
  pointwise<structured_sigmoid_backward>(m, "sigmoid_backward", "sigmoid_backward.grad_input",
                                         activation("sigmoid_backward", kInexact));
  pointwise<structured_tanh_backward>(m, "tanh_backward", "tanh_backward.grad_input",
                                      activation("tanh_backward", kInexact));
  structured<LogSigmoid, 2>(m, "log_sigmoid_forward", "log_sigmoid_forward.output", log_sigmoid);
  add_kernel(m, "log_sigmoid_backward", log_sigmoid_backward);
  add_kernel(m, "log_sigmoid_backward.grad_input", log_sigmoid_backward_out);
}

}  // namespace
}  // namespace torch_ext::ops
