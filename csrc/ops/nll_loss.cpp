// nll_loss and nll_loss2d, which cross_entropy ends in.
#include <ATen/ATen.h>

#include "csrc/kernels/stretches.h"
#include "csrc/ops/losses.h"

namespace torch_ext::ops {
namespace {

using at::Tensor;
using at::Reduction::Mean;
using at::Reduction::None;
using kernels::constant;
using kernels::element;
using kernels::Function;
using kernels::line;

at::OptionalTensorRef reference_to(const OptionalTensor& tensor) {
  return is_given(tensor) ? at::OptionalTensorRef(*tensor) : at::OptionalTensorRef();
}

// ATen's meta functions take the weight in another type than the operators do.
struct Forward : at::meta::structured_nll_loss_forward {
  void meta(const Tensor& self, const Tensor& target, const OptionalTensor& weight,
            int64_t reduction, int64_t ignored) {
    structured_nll_loss_forward::meta(self, target, reference_to(weight), reduction, ignored);
  }
};

struct Backward : at::meta::structured_nll_loss_backward {
  void meta(const Tensor& gradient, const Tensor& self, const Tensor& target,
            const OptionalTensor& weight, int64_t reduction, int64_t ignored, const Tensor& total) {
    structured_nll_loss_backward::meta(gradient, self, target, reference_to(weight), reduction,
                                       ignored, total);
  }
};

void check_images(const Tensor& self, const Tensor& target, const OptionalTensor& weight) {
  TORCH_CHECK(
      target.dim() == 3 && self.dim() == 4 && self.size(0) == target.size(0) &&
          self.sizes().slice(2) == target.sizes().slice(1),
      "nll_loss2d expects an input of size (N, C, H, W) and a target of size (N, H, W), but got ",
      self.sizes(), " and ", target.sizes());
  TORCH_CHECK(!is_given(weight) || weight->numel() == self.size(1),
              "weight tensor should be defined either for all or no classes");
  expect_dtype(target, at::kLong);
}

struct Forward2d : at::impl::MetaBase {
  void meta(const Tensor& self, const Tensor& target, const OptionalTensor& weight,
            int64_t reduction, int64_t /*ignored*/) {
    check_images(self, target, weight);
    set_output_contiguous(0, reduction == None ? target.sizes() : at::IntArrayRef(),
                          self.options());
    set_output_contiguous(1, {}, self.options());
  }
};

struct Backward2d : at::impl::MetaBase {
  void meta(const Tensor& gradient, const Tensor& self, const Tensor& target,
            const OptionalTensor& weight, int64_t reduction, int64_t /*ignored*/,
            const Tensor& total) {
    check_images(self, target, weight);
    TORCH_CHECK(reduction == None ? gradient.sizes() == target.sizes() : gradient.numel() == 1,
                "nll_loss2d_backward got a grad_output of the wrong size, ", gradient.sizes());
    TORCH_CHECK(total.numel() == 1, "expected total_weight to be a single element tensor");
    set_output_contiguous(0, self.sizes(), self.options());
  }
};

Tensor as_scalar(const Tensor& tensor) {
  return tensor.dim() == 0 ? tensor : tensor.as_strided({}, {});
}

struct Samples {
  Samples(const Tensor& self, const Tensor& target, const OptionalTensor& weight)
      : dim(self.dim() == 1 ? 0 : 1),
        classes(self.size(dim)),
        targets(self.dim() == 1 ? as_scalar(target) : target),
        weights(is_given(weight) ? weight->flatten() : Tensor()) {
    check_dtype("nll_loss", self.scalar_type(), kFloats);
    if (target.scalar_type() != at::kByte) expect_dtype(target, at::kLong);
    expect_dtype(weights, self.scalar_type());
  }

  int64_t dim;
  int64_t classes;
  Tensor targets;
  Tensor weights;
};

constexpr auto kForward = [](auto& op, const Tensor& self, const Tensor& target,
                             const OptionalTensor& weight, int64_t reduction, int64_t ignored) {
  const Samples samples(self, target, weight);
  const at::ScalarType dtype = self.scalar_type(), wide = kernels::value_dtype(dtype);
  const bool reduces = reduction != None || self.dim() == 1;
  if (!reduces || target.numel() == 0) op.second_output.zero_();
  if (target.numel() == 0) return void(op.output.fill_(loss_of_nothing(reduction)));

  const auto for_each_sample = [&] {
    return make_empty(samples.targets.sizes(), self.options().dtype(wide));
  };
  const Tensor losses = reduces ? for_each_sample() : op.output;
  const Tensor shares = reduces ? for_each_sample() : Tensor();
  for (const auto part :
       kernels::stretches(samples.classes, kernels::longest_line(self, samples.dim))) {
    kernels::visit({"nll_loss", "nll_loss", Function::kFaults}, dtype,
                   {element("LOSSES", losses), element("SHARES", shares)},
                   {line("SCORES", part.of(self, samples.dim), samples.dim),
                    line("WEIGHTS", part.of(samples.weights)), samples.targets, constant(ignored),
                    constant(samples.classes), constant(part.first)});
  }
  if (!reduces) return;
  kernels::fold({{"nll_loss", "nll_loss_total"}, dtype, wide, 2}, {op.output, op.second_output},
                {losses, shares}, {constant(reduction == Mean)});
};

constexpr auto kBackward = [](auto& op, const Tensor& gradient, const Tensor& self,
                              const Tensor& target, const OptionalTensor& weight, int64_t reduction,
                              int64_t ignored, const Tensor& total) {
  const Samples samples(self, target, weight);
  const at::ScalarType dtype = self.scalar_type();
  expect_dtype(gradient, dtype);
  expect_dtype(total, dtype);
  const Tensor& out = op.output.zero_();
  if (target.numel() == 0) return;
  const kernels::Term divisor =
      reduction == Mean ? kernels::Term(as_scalar(total)) : kernels::number(1, dtype);
  for (const auto part :
       kernels::stretches(samples.classes, kernels::longest_line(out, samples.dim))) {
    kernels::visit({"nll_loss", "nll_loss_backward", Function::kFaults}, dtype,
                   {line("OF_SCORES", part.of(out, samples.dim), samples.dim)},
                   {line("WEIGHTS", part.of(samples.weights)), samples.targets, constant(ignored),
                    constant(samples.classes), constant(part.first), gradient, divisor});
  }
};

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  structured<Forward, 2>(m, "nll_loss_forward", "nll_loss_forward.output", kForward);
  structured<Forward2d, 2>(m, "nll_loss2d_forward", "nll_loss2d_forward.output", kForward);
  structured<Backward>(m, "nll_loss_backward", "nll_loss_backward.grad_input", kBackward);
  structured<Backward2d>(m, "nll_loss2d_backward", "nll_loss2d_backward.grad_input", kBackward);
}

}  // namespace
}  // namespace torch_ext::ops
