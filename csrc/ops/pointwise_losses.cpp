// Losses that compare each element with its target. A reduced loss stores no loss of an element.
#include <ATen/ATen.h>
#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/PointwiseOps.h>

#include "csrc/ops/losses.h"
#include "csrc/ops/pointwise.h"

namespace torch_ext::ops {
namespace {

using at::Tensor;
using kernels::Function;
using kernels::number;
using kernels::Term;

constexpr Function loss(const char* name, uint64_t traits = 0) {
  return {"pointwise_losses", name, traits};
}

void run_loss(const Function& function, at::ScalarType dtype, const Tensor& out, const Tensor& self,
              const Tensor& target, const Term& parameter, int64_t reduction) {
  const std::array<Term, 3> terms{Term(self, dtype), Term(target, dtype), parameter};
  if (reduction == at::Reduction::None) return kernels::evaluate(function, dtype, {out}, terms);
  const int64_t count =
      c10::multiply_integers(at::infer_size_dimvector(self.sizes(), target.sizes()));
  if (count == 0) return void(out.fill_(loss_of_nothing(reduction)));
  const kernels::Operand divisor = number(divisor_of(reduction, count), dtype);
  kernels::fold({function, dtype, kernels::value_dtype(dtype)}, {out}, terms, {divisor});
}

// For the losses whose operands broadcast and promote. `out` is undefined or to be resized.
Tensor compare(const char* name, Tensor out, const Tensor& self, const Tensor& target,
               int64_t reduction, double parameter) {
  const at::ScalarType dtype = at::result_type(self, target);
  check_dtype(name, dtype, kFloats);
  const c10::Device device = self.is_cpu() ? target.device() : self.device();
  if (reduction == at::Reduction::None) {
    out = Tensor(at::TensorIterator::binary_op(out, self, target).output());
  } else {
    const Form form = out.defined() ? Form::Out : Form::Functional;
    prepare_output(form, out, {}, {}, self.options().dtype(dtype).device(device));
  }
  const auto placed = [&](const Tensor& x) {
    return x.is_cpu() && x.dim() == 0 ? x.to(device) : x;
  };
  run_loss(loss(name), dtype, out, placed(self), placed(target), number(parameter, dtype),
           reduction);
  return out;
}

Tensor mse(const Tensor& out, const Tensor& self, const Tensor& target, int64_t reduction) {
  return compare("mse_loss", out, self, target, reduction, 0);
}

Tensor smooth_l1(const Tensor& out, const Tensor& self, const Tensor& target, int64_t reduction,
                 double beta) {
  TORCH_CHECK(beta >= 0, "smooth_l1_loss does not support negative values for beta.");
  return compare("smooth_l1_loss", out, self, target, reduction, beta);
}

Tensor huber(const Tensor& out, const Tensor& self, const Tensor& target, int64_t reduction,
             double delta) {
  TORCH_CHECK(delta > 0, "huber_loss does not support non-positive values for delta.");
  // On the CPU, the losses are laid out as the input is.
  const bool follows_input =
      !out.defined() && reduction == at::Reduction::None && self.sizes() == target.sizes();
  return compare("huber_loss", follows_input ? at::empty_like(self) : out, self, target, reduction,
                 delta);
}

// Makes or resizes a result that is shaped as `self` is.
void prepare_like(Tensor& out, const Tensor& self) {
  if (!out.defined()) return void(out = at::empty_like(self));
  prepare_output(Form::Out, out, self.sizes(), {}, self.options());
  at::assert_no_internal_overlap(out);
}

// Checks binary_cross_entropy's operands, and gives the target and the weight.
std::pair<Tensor, Term> binary_operands(const Tensor& self, const Tensor& target,
                                        const OptionalTensor& weight) {
  const at::ScalarType dtype = self.scalar_type();
  expect_dtype(target, dtype);
  check_dtype("binary_cross_entropy", dtype, kFloats);
  // Dimensions of size 1 do not count.
  return {target.sizes() == self.sizes()
              ? target
              : target.squeeze().expand_as(self.squeeze()).reshape_as(self),
          is_given(weight) ? Term(weight->expand_as(self), kernels::value_dtype(dtype))
                           : Term(number(1, dtype))};
}

Tensor binary_cross_entropy(const Tensor& given, const Tensor& self, const Tensor& target,
                            const OptionalTensor& weight, int64_t reduction) {
  const auto [targets, weights] = binary_operands(self, target, weight);
  Tensor out = given;
  prepare_like(out, reduction == at::Reduction::None ? self : self.new_empty({}));
  run_loss(loss("binary_cross_entropy", Function::kFaults), self.scalar_type(), out, self, targets,
           weights, reduction);
  return out;
}

Tensor binary_cross_entropy_backward(const Tensor& given, const Tensor& gradient,
                                     const Tensor& self, const Tensor& target,
                                     const OptionalTensor& weight, int64_t reduction) {
  const auto [targets, weights] = binary_operands(self, target, weight);
  const at::ScalarType dtype = self.scalar_type();
  expect_dtype(gradient, dtype);
  Tensor out = given;
  prepare_like(out, self);
  kernels::evaluate(loss("binary_cross_entropy_backward"), dtype, {out},
                    {self, targets, gradient.expand_as(self), weights,
                     number(divisor_of(reduction, self.numel()), dtype)});
  return out;
}

// `run` takes the out= tensor first, or an undefined one.
template <class... Arguments>
void add_loss(torch::Library& m, const std::string& name, const char* overload,
              Tensor (*run)(const Tensor&, Arguments...)) {
  add_kernel(m, name, [run](Arguments... arguments) { return run({}, arguments...); });
  add_kernel(m, name + overload, [run](Arguments... arguments, Tensor& out) -> Tensor& {
    run(out, arguments...);
    return out;
  });
}

// ATen's front ends check the operands and call the stub. Its functional forms clear the result
// first, which is wasted.
template <auto& stub, class... Parameter>
void add_backward(torch::Library& m, const char* name, const char* overload, auto front) {
  static const Pointwise op{loss(name), kFloats};
  stub.set_privateuse1_dispatch_ptr(
      [](at::TensorIterator& iter, const at::Scalar& factor, Parameter... parameter) {
        run_with_scalars(op, iter, {factor, parameter...});
      });
  add_kernel(m, std::string(name) + overload, front);
  add_kernel(m, name,
             [front](const Tensor& gradient, const Tensor& self, const Tensor& target,
                     int64_t reduction, Parameter... parameter) -> Tensor {
               Tensor out = self.new_empty(self.sizes());
               return front(gradient, self, target, reduction, parameter..., out);
             });
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  add_loss(m, "mse_loss", ".out", mse);
  add_loss(m, "smooth_l1_loss", ".out", smooth_l1);
  add_loss(m, "huber_loss", ".out", huber);
  add_loss(m, "binary_cross_entropy", ".out", binary_cross_entropy);
  add_loss(m, "binary_cross_entropy_backward", ".grad_input", binary_cross_entropy_backward);
  namespace native = at::native;
  add_backward<native::mse_backward_stub>(m, "mse_loss_backward", ".grad_input",
                                          &native::mse_loss_backward_out);
  add_backward<native::smooth_l1_backward_stub, double>(m, "smooth_l1_loss_backward", ".grad_input",
                                                        &native::smooth_l1_loss_backward_out);
  add_backward<native::huber_backward_stub, double>(m, "huber_loss_backward", ".out",
                                                    &native::huber_loss_backward_out);
}

}  // namespace
}  // namespace torch_ext::ops
