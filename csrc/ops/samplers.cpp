// Distributions with a tensor of parameters, their gradients, and the layers that add noise.
#include <ATen/ATen.h>
#include <ATen/native/Resize.h>

#include "csrc/ops/pointwise.h"
#include "csrc/ops/random.h"

namespace torch_ext::ops {
namespace {

using kernels::Function;
using kernels::number;

// Into a new contiguous tensor, from inputs of one dtype.
at::TensorIterator iterator_over(at::TensorList inputs) {
  at::TensorIteratorConfig config;
  config.add_owned_output(at::empty(inputs[0].sizes(), inputs[0].options()));
  for (const at::Tensor& input : inputs) config.add_const_input(input);
  return config.build();
}

at::Tensor apply(const Function& function, at::TensorList inputs) {
  const at::TensorIterator iter = iterator_over(inputs);
  run_pointwise({function, kFullFloats}, iter);
  return iter.output();
}

at::Tensor sample(Function function, Dtypes accepted, at::TensorList parameters,
                  const OptionalGenerator& generator) {
  const at::Tensor out = iterator_over(parameters).output();
  check_dtype(function.name, out.scalar_type(), accepted);
  std::vector<at::Tensor> tensors{out};
  for (const at::Tensor& each : parameters) tensors.push_back(each.expand(out.sizes()));
  function.traits |= Function::kUnpacked;
  kernels::draw(function, out.scalar_type(), sampling_loop(tensors), generator);
  return out;
}

at::Tensor poisson(const at::Tensor& mean, OptionalGenerator generator) {
  return sample({"samplers", "poisson", Function::kFaults}, kFloats, mean, generator);
}

at::Tensor binomial(const at::Tensor& count, const at::Tensor& p, OptionalGenerator generator) {
  TORCH_CHECK_VALUE(count.is_floating_point() && p.is_floating_point(),
                    "binomial needs floating-point count and prob, but got ", count.scalar_type(),
                    " and ", p.scalar_type());
  return sample({"samplers", "binomial"}, kFullFloats, {count, p}, generator);
}

at::Tensor standard_gamma(const at::Tensor& shape, OptionalGenerator generator) {
  return sample({"samplers", "gamma"}, kFullFloats, shape, generator);
}

// In logarithms, because small concentrations make every gamma variate of a row underflow.
at::Tensor dirichlet(const at::Tensor& concentration, OptionalGenerator generator) {
  at::Tensor variates = sample({"samplers", "log_gamma"}, kFullFloats, concentration, generator);
  if (variates.numel() == 0) return variates;
  variates.sub_(variates.amax(-1, /*keepdim=*/true)).exp_();
  return apply({"samplers", "dirichlet"}, {variates, variates.sum(-1, /*keepdim=*/true)});
}

at::Tensor standard_gamma_grad(const at::Tensor& shape, const at::Tensor& x) {
  return apply({"sampler_gradients", "standard_gamma_grad", Function::kUnpacked}, {shape, x});
}

at::Tensor dirichlet_grad(const at::Tensor& x, const at::Tensor& alpha, const at::Tensor& total) {
  return apply({"sampler_gradients", "dirichlet_grad", Function::kUnpacked}, {x, alpha, total});
}

// Shapes and checks a result as `values * mask` would.
at::TensorIterator masking(const at::Tensor& values, const at::Tensor& mask) {
  at::Tensor out;
  return at::TensorIterator::binary_op(out, values, mask);
}

std::tuple<at::Tensor, at::Tensor> dropout(const at::Tensor& input, double p,
                                           std::optional<bool> train) {
  if (input.numel() == 0) return {input, at::empty_like(input)};
  at::Tensor kept = at::empty_like(input, at::kBool);
  if (!train.value_or(true)) return {input.clone(), kept.fill_(true)};
  TORCH_CHECK(p >= 0 && p <= 1, "dropout probability has to be between 0 and 1, but got ", p);
  const double factor = p == 1 ? 0 : 1 / (1 - p);
  const at::ScalarType dtype = input.scalar_type();
  // Not float64 either: where that falls back, the CPU's kernel would use the CPU's generator.
  if (!is_among(dtype, kHalves | dtypes(at::kFloat))) {
    return {input.mul(kept.bernoulli_(1 - p)).mul_(factor), kept};
  }

  const at::Tensor out = masking(input, kept).output();
  kernels::draw({"random", "native_dropout"}, dtype,
                sampling_loop({out, kept, input}, {number(1 - p, dtype), number(factor, dtype)}, 2),
                std::nullopt);
  return {out, kept};
}

at::Tensor dropout_backward(const at::Tensor& gradient, const at::Tensor& mask, double factor) {
  if (!is_among(gradient.scalar_type(), kFloats)) return gradient * mask * factor;
  const at::TensorIterator iter = masking(gradient, mask);
  run_pointwise({{"random", "native_dropout_backward"}, kFloats}, iter,
                {number(factor, iter.common_dtype())});
  return iter.output();
}

at::Tensor& rrelu_out(const at::Tensor& self, at::Tensor& noise, const at::Scalar& lower,
                      const at::Scalar& upper, bool training, OptionalGenerator generator,
                      at::Tensor& out) {
  TORCH_CHECK(self.sizes() == noise.sizes(),
              "noise tensor shape must match self tensor shape. Got ", noise.sizes(), " and ",
              self.sizes());
  if (!training) return at::leaky_relu_out(out, self, (lower.toDouble() + upper.toDouble()) / 2);
  const at::ScalarType dtype = self.scalar_type();
  check_dtype("rrelu_with_noise", dtype, kFullFloats | dtypes(at::kBFloat16));
  TORCH_CHECK(out.scalar_type() == dtype && noise.scalar_type() == dtype,
              "rrelu_with_noise expects out and noise to have dtype ", dtype);
  TORCH_CHECK(lower.toDouble() <= upper.toDouble(), "rrelu_with_noise expects lower <= upper");
  at::native::resize_output(out, self.sizes());
  kernels::draw(
      {"random", "rrelu"}, dtype,
      sampling_loop({out, noise, self},
                    {kernels::constant(lower, dtype), kernels::constant(upper, dtype)}, 2),
      generator);
  return out;
}

at::Tensor rrelu(const at::Tensor& self, at::Tensor& noise, const at::Scalar& lower,
                 const at::Scalar& upper, bool training, OptionalGenerator generator) {
  at::Tensor out = at::empty_like(self, at::MemoryFormat::Contiguous);
  return rrelu_out(self, noise, lower, upper, training, std::move(generator), out);
}

at::Tensor& rrelu_in_place(at::Tensor& self, at::Tensor& noise, const at::Scalar& lower,
                           const at::Scalar& upper, bool training, OptionalGenerator generator) {
  return rrelu_out(self, noise, lower, upper, training, std::move(generator), self);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  add_kernel(m, "poisson", poisson);
  add_kernel(m, "binomial", binomial);
  add_kernel(m, "_standard_gamma", standard_gamma);
  add_kernel(m, "_standard_gamma_grad", standard_gamma_grad);
  add_kernel(m, "_sample_dirichlet", dirichlet);
  add_kernel(m, "_dirichlet_grad", dirichlet_grad);
  add_kernel(m, "native_dropout", dropout);
  add_kernel(m, "native_dropout_backward", dropout_backward);
  add_kernel(m, "rrelu_with_noise", rrelu);
  add_kernel(m, "rrelu_with_noise_", rrelu_in_place);
  add_kernel(m, "rrelu_with_noise.out", rrelu_out);
}

}  // namespace
}  // namespace torch_ext::ops
