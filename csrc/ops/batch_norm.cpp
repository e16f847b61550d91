// Batch norm in all its forms, and the steps that SyncBatchNorm takes between its exchanges.
#include <ATen/ATen.h>
#include <ATen/OpMathType.h>
#include <ATen/native/Resize.h>

#include "csrc/ops/memory.h"
#include "csrc/ops/normalization.h"
#include "csrc/ops/register.h"

namespace torch_ext::ops {
namespace {

using at::Tensor;
using FourTensors = std::tuple<Tensor, Tensor, Tensor, Tensor>;
using ThreeOutputs = std::tuple<Tensor&, Tensor&, Tensor&>;
using Wanted = std::array<bool, 3>;  // The gradients of the input, the weight and the bias.

// A row is a channel.
RowShape channels_of(const Tensor& input) {
  const Dims channel = Dims().set(at::maybe_wrap_dim(1, input.dim()));
  return {at::DimVector(input.sizes()), ~channel, channel};
}

// Where the strides fit both formats, the CPU takes the plain one.
at::MemoryFormat format_of(const Tensor& input) {
  return input.is_contiguous() ? at::MemoryFormat::Contiguous : input.suggest_memory_format();
}

Tensor empty_as(const Tensor& input) {
  return make_empty(input.sizes(), input.options().memory_format(format_of(input)));
}

void check_not_empty(const Tensor& input) {
  TORCH_CHECK(input.numel() != 0, "input tensor must have at least one element, but got shape ",
              input.sizes());
}

void prepare(Tensor& out, at::IntArrayRef sizes, at::TensorOptions options) {
  TORCH_CHECK(out.dtype() == options.dtype(), "Expected out tensor to have dtype ", options.dtype(),
              ", but got ", out.dtype(), " instead");
  at::native::resize_output(out, sizes);
}

struct BatchNorm {
  const Tensor& input;
  Tensor weight;
  Tensor bias;
  RunningStatistics running;
  bool training;
  double epsilon;

  at::TensorOptions options() const {
    return parameter_options(input, {weight, bias, running.mean, running.variance});
  }

  void write(const Tensor& out, const Statistics& found) const {
    const RowShape shape = channels_of(input);
    TORCH_CHECK_VALUE(running.mean.defined() == running.variance.defined(),
                      "running_mean and running_var must either both be None or neither be None");
    if (training) {
      check_not_empty(input);
      return normalize("batch_norm", shape, input, out, found, epsilon, running,
                       [&](RowLoop& loop) {
                         loop.data(input).data(weight, Per::Weight, 1).data(bias, Per::Weight, 0);
                       });
    }
    TORCH_CHECK_VALUE(running.mean.defined(),
                      "running_mean and running_var must be defined in evaluation mode");
    RowLoop loop("batch_norm_inference", input, shape);
    loop.output(out).data(input).data(running.mean, Per::Row).data(running.variance, Per::Row);
    loop.data(weight, Per::Weight, 1).data(bias, Per::Weight, 0).data(epsilon);
    loop.map_elements("normalization");
  }

  ThreeTensors run() const {
    const int64_t saved = training ? input.size(1) : 0;
    const at::TensorOptions of_statistics = options();
    Statistics found{make_empty({saved}, of_statistics), make_empty({saved}, of_statistics)};
    Tensor out = empty_as(input);
    write(out, found);
    return {std::move(out), std::move(found.mean), std::move(found.rstd)};
  }

  ThreeOutputs run(Tensor& out, Tensor& mean, Tensor& rstd) const {
    const at::TensorOptions of_statistics = options();
    prepare(out, input.sizes(), input.options());
    if (training) {
      for (Tensor* saved : {&mean, &rstd}) prepare(*saved, {input.size(1)}, of_statistics);
    }
    write(out, {mean, rstd});
    return {out, mean, rstd};
  }
};

// The forms differ in how they pass the running statistics, and in whether they take `outs`.
template <class Running, class... Outs>
auto batch_norm(const Tensor& input, const OptionalTensor& weight, const OptionalTensor& bias,
                Running mean, Running variance, bool training, double momentum, double epsilon,
                Outs... outs) {
  const RunningStatistics running{or_undefined(mean), or_undefined(variance), momentum};
  return BatchNorm{input, or_undefined(weight), or_undefined(bias), running, training, epsilon}.run(
      outs...);
}

template <class... Outs>
auto without_statistics(const Tensor& input, const OptionalTensor& weight,
                        const OptionalTensor& bias, bool training, double momentum, double epsilon,
                        Outs... outs) {
  return batch_norm<const OptionalTensor&, Outs...>(input, weight, bias, {}, {}, training, momentum,
                                                    epsilon, outs...);
}

// These two also return cuDNN's workspace, which is empty here.
FourTensors with_update(const Tensor& input, const OptionalTensor& weight,
                        const OptionalTensor& bias, Tensor& mean, Tensor& variance, double momentum,
                        double epsilon) {
  return std::tuple_cat(
      batch_norm<Tensor&>(input, weight, bias, mean, variance, true, momentum, epsilon),
      std::tuple(make_empty({0}, input.options().dtype(at::kByte))));
}

std::tuple<Tensor&, Tensor&, Tensor&, Tensor&> with_update_out(
    const Tensor& input, const OptionalTensor& weight, const OptionalTensor& bias, Tensor& mean,
    Tensor& variance, double momentum, double epsilon, Tensor& out, Tensor& saved_mean,
    Tensor& saved_rstd, Tensor& reserve) {
  batch_norm<Tensor&, Tensor&, Tensor&, Tensor&>(input, weight, bias, mean, variance, true,
                                                 momentum, epsilon, out, saved_mean, saved_rstd);
  return {out, saved_mean, saved_rstd, reserve};
}

ThreeTensors batch_norm_backward(const Tensor& gradient, const Tensor& input,
                                 const OptionalTensor& weight, const OptionalTensor& running_mean,
                                 const OptionalTensor& running_variance,
                                 const OptionalTensor& saved_mean, const OptionalTensor& saved_rstd,
                                 bool training, double epsilon, Wanted wanted) {
  Statistics saved{or_undefined(training ? saved_mean : running_mean),
                   or_undefined(training ? saved_rstd : running_variance)};
  TORCH_CHECK(saved.mean.defined() && saved.rstd.defined(), "batch_norm_backward needs the ",
              training ? "saved" : "running", " statistics");
  const at::TensorOptions options =
      parameter_options(input, {or_undefined(weight), saved.mean, saved.rstd});
  if (!training) {
    saved.rstd = (saved.rstd.to(at::toOpMathType(input.scalar_type())) + epsilon).rsqrt_();
  }
  const NormBackward backward{channels_of(input), input, gradient, saved, or_undefined(weight)};
  const int64_t channels = input.size(1);
  const Tensor of_input = wanted[0] ? empty_as(input) : Tensor();
  if (training && wanted[0] && input.numel() > 0) {
    const Tensor of_weight = make_empty({channels}, options);
    const Tensor of_bias = make_empty({channels}, options);
    RowLoop loop("batch_norm_backward", input, backward.shape);
    backward.add_data(loop.output(of_input).output(of_weight, Per::Row).output(of_bias, Per::Row))
        .data(backward.weight, Per::Weight, 1)
        .side(static_cast<double>(backward.shape.length()))
        .map_rows("normalization", /*parts=*/2, /*summary=*/2);
    return {of_input, wanted[1] ? of_weight : Tensor(), wanted[2] ? of_bias : Tensor()};
  }
  if (wanted[0]) {
    // With fixed statistics, the gradient is scaled just as RMS norm scales its input.
    RowLoop loop("rms_norm", input, backward.shape);
    loop.output(of_input).data(saved.rstd, Per::Row).data(gradient);
    loop.data(backward.weight, Per::Weight, 1).map_elements("normalization");
  }
  return std::tuple_cat(std::tuple(of_input),
                        backward.of_parameters({channels}, options, wanted[1], wanted[2]));
}

ThreeTensors backward_with_reserve(const Tensor& gradient, const Tensor& input,
                                   const Tensor& weight, const OptionalTensor& running_mean,
                                   const OptionalTensor& running_variance,
                                   const OptionalTensor& saved_mean,
                                   const OptionalTensor& saved_rstd, bool training, double epsilon,
                                   Wanted wanted, const Tensor& /*reserve*/) {
  return batch_norm_backward(gradient, input, weight, running_mean, running_variance, saved_mean,
                             saved_rstd, training, epsilon, wanted);
}

at::TensorOptions wide_options(const Tensor& input) {
  return input.options().dtype(at::toOpMathType(input.scalar_type()));
}

// Of the channels of `input`, from whatever data `add_data` gives.
TwoTensors statistics(const char* name, const Tensor& input, double epsilon,
                      const RunningStatistics& running,
                      c10::function_ref<void(RowLoop&)> add_data) {
  const Statistics found{make_empty({input.size(1)}, wide_options(input)),
                         make_empty({input.size(1)}, wide_options(input))};
  normalize(name, channels_of(input), input, {}, found, epsilon, running, add_data);
  return {found.mean, found.rstd};
}

// Gives the mean and the biased variance.
TwoTensors update_stats(const Tensor& input, const OptionalTensor& running_mean,
                        const OptionalTensor& running_variance, double momentum) {
  const RunningStatistics running{or_undefined(running_mean), or_undefined(running_variance),
                                  momentum};
  const at::TensorOptions options = parameter_options(input, {running.mean, running.variance});
  check_not_empty(input);
  // Unlike batch norm, layer norm lets the rstd of a constant channel be infinite.
  const auto [mean, rstd] =
      statistics("layer_norm", input, 0, running, [&](RowLoop& loop) { loop.data(input); });
  return {mean.to(options), rstd.pow(-2).to(options)};
}

TwoTensors local_stats(const Tensor& input, double epsilon) {
  return statistics("batch_norm", input, epsilon, {}, [&](RowLoop& loop) { loop.data(input); });
}

// `means` and `rstds` have a row for each process.
TwoTensors gather_stats_with_counts(const Tensor& /*input*/, const Tensor& means,
                                    const Tensor& rstds, const OptionalTensor& running_mean,
                                    const OptionalTensor& running_variance, double momentum,
                                    double epsilon, const Tensor& counts) {
  TORCH_CHECK(means.dim() == 2, "Expected a row of means for each process, but got shape ",
              means.sizes());
  const Tensor each_count = counts.reshape({-1, 1}).expand_as(means);
  return statistics(
      "batch_norm", means, epsilon,
      {or_undefined(running_mean), or_undefined(running_variance), momentum},
      [&](RowLoop& loop) { loop.data(means).data(rstds).data(each_count).data(epsilon); });
}

TwoTensors gather_stats(const Tensor& input, const Tensor& means, const Tensor& rstds,
                        const OptionalTensor& running_mean, const OptionalTensor& running_variance,
                        double momentum, double epsilon, int64_t count) {
  return gather_stats_with_counts(input, means, rstds, running_mean, running_variance, momentum,
                                  epsilon, at::full({1}, count, wide_options(means)));
}

Tensor& apply_stats_out(const Tensor& input, const OptionalTensor& weight,
                        const OptionalTensor& bias, const Tensor& mean, const Tensor& rstd,
                        double /*epsilon*/, Tensor& out) {
  const RowShape shape = channels_of(input);
  RowLoop loop("batch_norm", input, shape);
  prepare(out, input.sizes(), input.options());
  loop.output(out).data(mean, Per::Row).data(0).data(rstd, Per::Row).data(input);
  loop.data(or_undefined(weight), Per::Weight, 1).data(or_undefined(bias), Per::Weight, 0);
  loop.map_elements("normalization");
  return out;
}

Tensor apply_stats(const Tensor& input, const OptionalTensor& weight, const OptionalTensor& bias,
                   const Tensor& mean, const Tensor& rstd, double epsilon) {
  Tensor out = empty_as(input);
  return apply_stats_out(input, weight, bias, mean, rstd, epsilon, out);
}

// Gives the sums of the gradient and of gradient * (input - mean), then the parameters' gradients.
FourTensors backward_reduce(const Tensor& gradient, const Tensor& input, const Tensor& mean,
                            const Tensor& rstd, const OptionalTensor& weight, bool for_input,
                            bool of_weight, bool of_bias) {
  const auto [product_sum, sum] =
      NormBackward{channels_of(input), input, gradient, {mean, {}}, {}}.of_parameters(
          {input.size(1)}, wide_options(input), true, true);
  const at::ScalarType dtype = (is_given(weight) ? *weight : sum).scalar_type();
  return {for_input ? sum : Tensor(), for_input ? product_sum : Tensor(),
          of_weight ? (product_sum * rstd).to(dtype) : Tensor(),
          of_bias ? sum.to(dtype, /*non_blocking=*/false, /*copy=*/true) : Tensor()};
}

Tensor backward_elements(const Tensor& gradient, const Tensor& input, const Tensor& mean,
                         const Tensor& rstd, const OptionalTensor& weight, const Tensor& sum,
                         const Tensor& product_sum, const Tensor& counts) {
  const NormBackward backward{channels_of(input), input, gradient, {mean, rstd}, {}};
  const Tensor count = counts.sum();
  const Tensor along_input = product_sum * rstd / count;
  const Tensor along_ones = sum / count;
  Tensor out = empty_as(input);
  RowLoop loop("batch_norm_backward", input, backward.shape);
  backward.add_data(loop.output(out).data(along_input, Per::Row).data(along_ones, Per::Row))
      .data(or_undefined(weight), Per::Weight, 1)
      .map_elements("normalization");
  return out;
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  using Out = Tensor&;
  add_kernel(m, "native_batch_norm", &batch_norm<const OptionalTensor&>);
  add_kernel(m, "native_batch_norm.out", &batch_norm<const OptionalTensor&, Out, Out, Out>);
  add_kernel(m, "_native_batch_norm_legit", &batch_norm<Tensor&>);
  add_kernel(m, "_native_batch_norm_legit.out", &batch_norm<Tensor&, Out, Out, Out>);
  add_kernel(m, "_native_batch_norm_legit.no_stats", &without_statistics<>);
  add_kernel(m, "_native_batch_norm_legit.no_stats_out", &without_statistics<Out, Out, Out>);
  add_kernel(m, "_batch_norm_with_update", with_update);
  add_kernel(m, "_batch_norm_with_update.out", with_update_out);
  add_kernel(m, "native_batch_norm_backward", batch_norm_backward);
  add_kernel(m, "batch_norm_backward", backward_with_reserve);
  add_kernel(m, "batch_norm_update_stats", update_stats);
  add_kernel(m, "batch_norm_stats", local_stats);
  add_kernel(m, "batch_norm_gather_stats", gather_stats);
  add_kernel(m, "batch_norm_gather_stats_with_counts", gather_stats_with_counts);
  add_kernel(m, "batch_norm_elemt", apply_stats);
  add_kernel(m, "batch_norm_elemt.out", apply_stats_out);
  add_kernel(m, "batch_norm_backward_reduce", backward_reduce);
  add_kernel(m, "batch_norm_backward_elemt", backward_elements);
}

}  // namespace
}  // namespace torch_ext::ops
