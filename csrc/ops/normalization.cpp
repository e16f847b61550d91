#include "csrc/ops/normalization.h"

#include "csrc/ops/dtypes.h"
#include "csrc/ops/memory.h"

namespace torch_ext::ops {

using at::Tensor;

at::TensorOptions parameter_options(const Tensor& input, at::TensorList parameters) {
  const auto* first = std::ranges::find_if(parameters, &Tensor::defined);
  if (first == parameters.end()) return input.options();
  const at::ScalarType dtype = first->scalar_type();
  TORCH_CHECK(dtype == input.scalar_type() ||
                  (dtype == at::kFloat && is_among(input.scalar_type(), kHalves)),
              "mixed dtype: a ", input.scalar_type(), " input cannot take ", dtype, " parameters");
  for (const Tensor& parameter : parameters) expect_dtype(parameter, dtype);
  return input.options().dtype(dtype);
}

void normalize(const char* name, const RowShape& shape, const Tensor& input, const Tensor& out,
               const Statistics& found, double epsilon, RunningStatistics running,
               c10::function_ref<void(RowLoop&)> add_data) {
  RowLoop loop(name, input, shape);
  if (out.defined()) loop.output(out);
  loop.output(found.mean, Per::Row).output(found.rstd, Per::Row);
  const bool tracks = running.mean.defined() || running.variance.defined();
  if (tracks) {
    for (Tensor* tracked : {&running.mean, &running.variance}) {
      if (!tracked->defined()) *tracked = make_empty(found.mean.sizes(), found.mean.options());
      loop.output(*tracked, Per::Row);
    }
  }
  add_data(loop);
  loop.side(epsilon);
  if (tracks) loop.side(running.momentum).side(running.mean).side(running.variance);

  constexpr int kParts = 4;
  constexpr int kSummary = 3;
  if (shape.length() == 0) {
    found.mean.zero_();
    found.rstd.fill_(NAN);
  } else if (out.defined()) {
    loop.map_rows("normalization", kParts, kSummary);
  } else {
    loop.fold_rows("normalization", kParts, kSummary);
  }
}

RowLoop& NormBackward::add_data(RowLoop& loop) const {
  expect_dtype(gradient, input.scalar_type());
  return loop.data(input)
      .data(gradient)
      .data(saved.mean, Per::Row, 0)
      .data(saved.rstd, Per::Row, 1);
}

Tensor NormBackward::of_input(const char* name, at::MemoryFormat format) const {
  Tensor result = make_empty(input.sizes(), input.options().memory_format(format));
  add_data(RowLoop(name, input, shape).output(result))
      .data(weight, Per::Weight, 1)
      .side(static_cast<double>(shape.length()))
      .map_rows("normalization", /*parts=*/2, /*summary=*/2);
  return result;
}

std::pair<Tensor, Tensor> NormBackward::of_parameters(at::IntArrayRef sizes,
                                                      at::TensorOptions options, bool of_weight,
                                                      bool of_bias) const {
  if (!of_weight && !of_bias) return {};
  const std::array results{make_empty(sizes, options), make_empty(sizes, options)};
  RowLoop loop("parameter_gradients", input, shape);
  for (const Tensor& result : results) {
    loop.output(input.numel() > 0 ? result : result.zero_(), Per::Weight);
  }
  add_data(loop).reduce_to_weights("normalization", /*parts=*/2);
  return {of_weight ? results[0] : Tensor(), of_bias ? results[1] : Tensor()};
}

}  // namespace torch_ext::ops
