// multi_margin_loss and multilabel_margin_loss.
#include <ATen/ATen.h>
#include <ATen/native/LossMulti.h>

#include "csrc/kernels/stretches.h"
#include "csrc/ops/losses.h"
#include "csrc/ops/places.h"

namespace torch_ext::ops {
namespace {

using at::Tensor;
using at::Reduction::None;
using kernels::constant;
using kernels::line;
using kernels::Term;

// Scores as a matrix with a row for each sample, and what a reduction makes of their losses.
struct Batch {
  Tensor scores;
  int64_t reduction;

  int64_t samples() const { return scores.size(0); }
  int64_t classes() const { return scores.size(1); }
  double divisor() const {
    return divisor_of(reduction, samples()) * static_cast<double>(classes());
  }

  // The losses or their gradients, in a shape that broadcasts to the scores.
  Tensor by_sample(const Tensor& tensor) const {
    expect_dtype(tensor, scores.scalar_type());
    const int64_t count = reduction == None ? samples() : 1;
    TORCH_CHECK(tensor.numel() == count, "Expected a gradient for ", count, " losses, but got ",
                tensor.sizes());
    return tensor.reshape({count, 1});
  }
};

Tensor as_matrix(const Tensor& tensor) {
  return tensor.dim() == 2 ? tensor : tensor.view({1, tensor.numel()});
}

Batch batch_of(const char* name, const Tensor& self, const Tensor& target, int64_t reduction) {
  check_dtype(name, self.scalar_type(), kFullFloats);
  expect_dtype(target, at::kLong);
  return {as_matrix(self), reduction};
}

void check_one_label(const Tensor& self, const Tensor& target, const at::Scalar& power,
                     const OptionalTensor& weight) {
  TORCH_CHECK(power.toInt() == 1 || power.toInt() == 2, "only p == 1 and p == 2 supported");
  int64_t samples = 0, classes = 0;
  at::native::multi_margin_loss_shape_check(samples, classes, self.dim(), self, target, weight);
  expect_dtype(or_undefined(weight), self.scalar_type());
}

struct OneLabel : at::impl::MetaBase {
  void meta(const Tensor& self, const Tensor& target, const at::Scalar& power,
            const at::Scalar& /*margin*/, const OptionalTensor& weight, int64_t reduction) {
    check_one_label(self, target, power, weight);
    set_output_contiguous(0, reduction == None ? target.sizes() : at::IntArrayRef(),
                          self.options());
  }
};

struct OneLabelBackward : at::impl::MetaBase {
  void meta(const Tensor& /*gradient*/, const Tensor& self, const Tensor& target,
            const at::Scalar& power, const at::Scalar& /*margin*/, const OptionalTensor& weight,
            int64_t /*reduction*/) {
    check_one_label(self, target, power, weight);
    set_output_contiguous(0, self.sizes(), self.options());
  }
};

Places at_labels(const Tensor& matrix, const Tensor& target) {
  return elements_along({"multi_margin_loss", kernels::kIndexOutOfRange}, matrix, 1,
                        target.reshape({-1, 1}));
}

std::vector<Term> one_label_terms(const Batch& batch, const Tensor& target, const at::Scalar& power,
                                  const at::Scalar& margin, const OptionalTensor& weight) {
  const at::ScalarType dtype = batch.scores.scalar_type();
  const auto pick = [&](const Tensor& values) {
    const Tensor picked = values.new_empty({batch.samples(), 1});
    read(at_labels(values.expand_as(batch.scores), target), picked);
    return Term(picked);
  };
  return {batch.scores,
          kernels::position(batch.classes(), -1),
          target.reshape({-1, 1}),
          pick(batch.scores),
          is_given(weight) ? pick(*weight) : constant(1, dtype),
          constant(margin, dtype),
          constant(power.toInt() == 2)};
}

void multi_margin(Structured<OneLabel>& op, const Tensor& self, const Tensor& target,
                  const at::Scalar& power, const at::Scalar& margin, const OptionalTensor& weight,
                  int64_t reduction) {
  const Batch batch = batch_of("multi_margin_loss", self, target, reduction);
  if (self.numel() == 0) return void(op.output.fill_(loss_of_nothing(reduction)));
  const at::ScalarType dtype = self.scalar_type();
  kernels::fold({{"margin_losses", "multi_margin_loss"}, dtype, dtype},
                {batch.by_sample(op.output)}, one_label_terms(batch, target, power, margin, weight),
                {kernels::number(batch.divisor(), dtype)});
}

void multi_margin_backward(Structured<OneLabelBackward>& op, const Tensor& gradient,
                           const Tensor& self, const Tensor& target, const at::Scalar& power,
                           const at::Scalar& margin, const OptionalTensor& weight,
                           int64_t reduction) {
  const Batch batch = batch_of("multi_margin_loss_backward", self, target, reduction);
  if (self.numel() == 0) return;
  const at::ScalarType dtype = self.scalar_type();
  std::vector<Term> terms = one_label_terms(batch, target, power, margin, weight);
  terms.insert(terms.end(), {batch.by_sample(gradient), kernels::number(batch.divisor(), dtype)});
  const Tensor out = as_matrix(op.output);
  kernels::evaluate({"margin_losses", "multi_margin_loss_backward"}, dtype, {out}, terms);
  write(at_labels(out, target), out.sum(1, /*keepdim=*/true).neg_());
}

void check_labels(const Tensor& self, const Tensor& target) {
  int64_t samples = 0, classes = 0;
  at::native::multilabel_margin_loss_shape_check(samples, classes, self.dim(), self, target);
}

struct Labels : at::impl::MetaBase {
  void meta(const Tensor& self, const Tensor& target, int64_t reduction) {
    check_labels(self, target);
    const bool by_sample = reduction == None && self.dim() == 2;
    set_output_contiguous(0, self.sizes().slice(0, by_sample ? 1 : 0), self.options());
    set_output_contiguous(1, target.sizes(), self.options());
  }
};

struct LabelsBackward : at::impl::MetaBase {
  void meta(const Tensor& /*gradient*/, const Tensor& self, const Tensor& target,
            int64_t /*reduction*/, const Tensor& /*is_label*/) {
    check_labels(self, target);
    set_output_contiguous(0, self.sizes(), self.options());
  }
};

struct Pairs {
  Tensor sums;     // For each class, over the pairs of a label and another class that it is in.
  Tensor repeats;  // How often the class is among its sample's labels.
};

Pairs sum_over_pairs(const Batch& batch, const Tensor& target, bool slopes) {
  constexpr int64_t kLongestLoop = 4096;
  const char* name = "multilabel_margin_loss";
  const Tensor targets = as_matrix(target), labels = targets.new_empty(targets.sizes(), at::kInt);
  kernels::evaluate({"margin_losses", name, kernels::Function::kFaults}, at::kLong, {labels},
                    {targets, targets.lt(0).cumsum(1), constant(batch.classes())});
  Pairs pairs{batch.scores.new_zeros(labels.sizes()), at::zeros_like(labels)};
  write(elements_along({name}, pairs.repeats, 1, labels), host_scalar(1, at::kInt), Combine::Sum);
  for (const auto part : kernels::stretches(batch.classes(), kLongestLoop)) {
    std::vector<Term> terms{line("LABELS", part.of(labels).unsqueeze(1)),
                            line("SCORES", batch.scores.unsqueeze(1)),
                            line("REPEATS", pairs.repeats.unsqueeze(1)),
                            pairs.sums,
                            batch.scores,
                            pairs.repeats};
    if (slopes) terms.emplace_back(constant(static_cast<int>(part.first)));
    kernels::visit({"margin_losses", slopes ? "multilabel_slopes" : "multilabel_hinges"},
                   batch.scores.scalar_type(), {kernels::element("RESULT", pairs.sums)}, terms);
  }
  return pairs;
}

void multilabel_margin(Structured<Labels>& op, const Tensor& self, const Tensor& target,
                       int64_t reduction) {
  const Batch batch = batch_of("multilabel_margin_loss", self, target, reduction);
  const Pairs pairs = sum_over_pairs(batch, target, /*slopes=*/false);
  as_matrix(op.second_output).copy_(pairs.repeats.gt(0));
  const Tensor sums = op.output.dim() == 1 ? pairs.sums.sum(1) : pairs.sums.sum();
  at::div_out(op.output, sums, batch.divisor());
}

void multilabel_margin_backward(Structured<LabelsBackward>& op, const Tensor& gradient,
                                const Tensor& self, const Tensor& target, int64_t reduction,
                                const Tensor& /*is_label*/) {
  const Batch batch = batch_of("multilabel_margin_loss_backward", self, target, reduction);
  Tensor out = as_matrix(op.output);
  at::mul_out(out, sum_over_pairs(batch, target, /*slopes=*/true).sums,
              batch.by_sample(gradient) / batch.divisor());
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  structured<OneLabel>(m, "multi_margin_loss", "multi_margin_loss.out", multi_margin);
  structured<OneLabelBackward>(m, "multi_margin_loss_backward",
                               "multi_margin_loss_backward.grad_input", multi_margin_backward);
  structured<Labels, 2>(m, "multilabel_margin_loss_forward",
                        "multilabel_margin_loss_forward.output", multilabel_margin);
  structured<LabelsBackward>(m, "multilabel_margin_loss_backward",
                             "multilabel_margin_loss_backward.grad_input",
                             multilabel_margin_backward);
}

}  // namespace
}  // namespace torch_ext::ops
