// Layer, RMS, group and weight norm, with their gradients.
#include <ATen/ATen.h>
#include <ATen/OpMathType.h>
#include <ATen/native/layer_norm.h>

#include <cfloat>

#include "csrc/ops/memory.h"
#include "csrc/ops/normalization.h"
#include "csrc/ops/register.h"

namespace torch_ext::ops {
namespace {

using at::Tensor;
using Wanted = std::array<bool, 3>;  // The gradients of the input, the weight and the bias.

ThreeTensors affine_norm(const RowShape& shape, const Tensor& input, const Tensor& weight,
                         const Tensor& bias, double epsilon, at::MemoryFormat format,
                         at::IntArrayRef statistics_sizes) {
  const at::TensorOptions options = parameter_options(input, {weight, bias});
  Tensor out = make_empty(input.sizes(), input.options().memory_format(format));
  Statistics found{make_empty(statistics_sizes, options), make_empty(statistics_sizes, options)};
  normalize("layer_norm", shape, input, out, found, epsilon, {}, [&](RowLoop& loop) {
    loop.data(input).data(weight, Per::Weight, 1).data(bias, Per::Weight, 0);
  });
  return {std::move(out), std::move(found.mean), std::move(found.rstd)};
}

ThreeTensors affine_norm_backward(const NormBackward& backward, at::MemoryFormat format,
                                  at::IntArrayRef parameter_sizes, Wanted wanted) {
  const at::TensorOptions options =
      parameter_options(backward.input, {backward.saved.mean, backward.saved.rstd});
  auto [of_weight, of_bias] = backward.of_parameters(
      parameter_sizes, backward.weight.defined() ? backward.weight.options() : options, wanted[1],
      wanted[2]);
  return {wanted[0] ? backward.of_input("layer_norm_backward", format) : Tensor(),
          std::move(of_weight), std::move(of_bias)};
}

RowShape trailing_rows(const Tensor& input, at::IntArrayRef row_sizes, const Tensor& weight,
                       const Tensor& bias = {}) {
  at::native::_check_layer_norm_inputs(input, row_sizes, weight, bias);
  const Dims row = dims_between(input.dim() - std::ssize(row_sizes), input.dim());
  return {at::DimVector(input.sizes()), row, row};
}

ThreeTensors layer_norm(const Tensor& input, at::IntArrayRef row_sizes,
                        const OptionalTensor& weight, const OptionalTensor& bias, double epsilon) {
  const RowShape shape = trailing_rows(input, row_sizes, or_undefined(weight), or_undefined(bias));
  return affine_norm(shape, input, or_undefined(weight), or_undefined(bias), epsilon,
                     at::MemoryFormat::Contiguous, shape.sizes_along(~shape.row));
}

ThreeTensors layer_norm_backward(const Tensor& gradient, const Tensor& input,
                                 at::IntArrayRef row_sizes, const Tensor& mean, const Tensor& rstd,
                                 const OptionalTensor& weight, const OptionalTensor& bias,
                                 Wanted wanted) {
  const RowShape shape = trailing_rows(input, row_sizes, or_undefined(weight), or_undefined(bias));
  return affine_norm_backward({shape, input, gradient, {mean, rstd}, or_undefined(weight)},
                              at::MemoryFormat::Contiguous, row_sizes, wanted);
}

RowShape grouped_rows(int64_t batch, int64_t channels, int64_t area, int64_t groups) {
  TORCH_CHECK(groups > 0 && channels % groups == 0, "Expected the ", channels,
              " channels to be divisible by num_groups, but got num_groups=", groups);
  return {{batch, groups, channels / groups, area}, dims_between(2, 4), dims_between(1, 3)};
}

ThreeTensors group_norm(const Tensor& input, const OptionalTensor& weight,
                        const OptionalTensor& bias, int64_t batch, int64_t channels, int64_t area,
                        int64_t groups, double epsilon) {
  return affine_norm(grouped_rows(batch, channels, area, groups), input, or_undefined(weight),
                     or_undefined(bias), epsilon, input.suggest_memory_format(), {batch, groups});
}

ThreeTensors group_norm_backward(const Tensor& gradient, const Tensor& input, const Tensor& mean,
                                 const Tensor& rstd, const OptionalTensor& weight, int64_t batch,
                                 int64_t channels, int64_t area, int64_t groups, Wanted wanted) {
  const RowShape shape = grouped_rows(batch, channels, area, groups);
  return affine_norm_backward({shape, input, gradient, {mean, rstd}, or_undefined(weight)},
                              input.suggest_memory_format(), {channels}, wanted);
}

TwoTensors rms_norm(const Tensor& input, at::IntArrayRef row_sizes, const OptionalTensor& weight,
                    std::optional<double> epsilon) {
  const RowShape shape = trailing_rows(input, row_sizes, or_undefined(weight));
  RowLoop loop("rms_norm", input, shape);
  const at::ScalarType wide = at::toOpMathType(input.scalar_type());
  Tensor out = make_empty(input.sizes(), input.options());
  Tensor rstd = make_empty(shape.sizes_along(~shape.row), input.options().dtype(wide));
  if (shape.length() == 0) rstd.fill_(NAN);
  loop.output(out).output(rstd, Per::Row).data(input).data(or_undefined(weight), Per::Weight, 1);
  loop.side(static_cast<double>(shape.length()))
      .side(epsilon.value_or(wide == at::kDouble ? DBL_EPSILON : FLT_EPSILON))
      .map_rows("normalization", /*parts=*/1, /*summary=*/1);
  return {std::move(out), std::move(rstd)};
}

TwoTensors rms_norm_backward(const Tensor& gradient, const Tensor& input, at::IntArrayRef row_sizes,
                             const Tensor& rstd, const OptionalTensor& weight,
                             std::array<bool, 2> wanted) {
  const Tensor scale = or_undefined(weight);
  const NormBackward backward{
      trailing_rows(input, row_sizes, scale), input, gradient, {{}, rstd}, scale};
  const bool of_weight = wanted[1] && scale.defined();
  try {
    return {
        wanted[0] ? backward.of_input("rms_norm_backward", at::MemoryFormat::Contiguous) : Tensor(),
        of_weight ? backward.of_parameters(row_sizes, scale.options(), true, false).first
                  : Tensor()};
  } catch (const kernels::NeedsFloat64&) {
    // The CPU has no such operator to fall back on, but it has these.
    const Tensor unit = input * rstd;
    const Tensor scaled = scale.defined() ? gradient * scale : gradient;
    const Tensor along = (scaled * unit).sum_to_size(rstd.sizes()) / backward.shape.length();
    return {wanted[0] ? (scaled - unit * along) * rstd : Tensor(),
            of_weight ? (gradient * unit).sum_to_size(row_sizes) : Tensor()};
  }
}

RowShape rows_except(const Tensor& tensor, int64_t dim) {
  const Dims kept = Dims().set(at::maybe_wrap_dim(dim, tensor.dim()));
  return {at::DimVector(tensor.sizes()), ~kept, kept};
}

TwoTensors weight_norm(const Tensor& direction, const Tensor& magnitude, int64_t dim) {
  const RowShape shape = rows_except(direction, dim);
  RowLoop loop("weight_norm", direction, shape);
  expect_dtype(magnitude, direction.scalar_type());
  Tensor out = make_empty(direction.sizes(), direction.options());
  Tensor norm = make_empty(magnitude.sizes(),
                           magnitude.options().dtype(at::toOpMathType(magnitude.scalar_type())));
  if (shape.length() == 0) norm.zero_();
  loop.output(out).output(norm, Per::Row).data(direction).data(magnitude, Per::Row);
  loop.map_rows("normalization", /*parts=*/1, /*summary=*/1);
  return {std::move(out), std::move(norm)};
}

TwoTensors weight_norm_backward(const Tensor& gradient, const Tensor& direction,
                                const Tensor& magnitude, const Tensor& norm, int64_t dim) {
  const RowShape shape = rows_except(direction, dim);
  RowLoop loop("weight_norm_backward", direction, shape);
  Tensor of_direction = make_empty(direction.sizes(), direction.options());
  Tensor of_magnitude = make_empty(magnitude.sizes(), magnitude.options());
  if (shape.length() == 0) of_magnitude.fill_(NAN);
  loop.output(of_direction).output(of_magnitude, Per::Row).data(direction).data(gradient);
  loop.side(magnitude).side(norm).map_rows("normalization", /*parts=*/1, /*summary=*/2);
  return {std::move(of_direction), std::move(of_magnitude)};
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  add_kernel(m, "native_layer_norm", layer_norm);
  add_kernel(m, "native_layer_norm_backward", layer_norm_backward);
  add_kernel(m, "native_group_norm", group_norm);
  add_kernel(m, "native_group_norm_backward", group_norm_backward);
  add_kernel(m, "_fused_rms_norm", rms_norm);
  add_kernel(m, "_fused_rms_norm_backward", rms_norm_backward);
  add_kernel(m, "_weight_norm_interface", weight_norm);
  add_kernel(m, "_weight_norm_interface_backward", weight_norm_backward);
}

}  // namespace
}  // namespace torch_ext::ops
