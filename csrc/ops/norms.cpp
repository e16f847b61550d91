// Vector norms of every order, renorm and logsumexp.
#include <ATen/ATen.h>
#include <ATen/OpMathType.h>

#include "csrc/kernels/lists.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/memory.h"
#include "csrc/ops/reductions.h"
#include "csrc/ops/structured.h"

namespace torch_ext::ops {

const char* norm_function(double order, int64_t count) {
  if (order == 0) return "norm_zero";
  // One element is its own norm, however its power would round.
  if (order == INFINITY || count == 1) return "norm_largest";
  if (order == -INFINITY) return "norm_smallest";
  return order == 1 ? "norm_one" : order == 2 ? "norm_two" : "norm_any";
}

namespace {

using namespace at::meta;

// Completes a loop that has the result and the input, and gives the fold to run over it.
kernels::Fold prepare_norm(kernels::Loop& loop, double order, at::ScalarType dtype) {
  const at::ScalarType compute = kernels::value_dtype(dtype);
  const at::ScalarType part = c10::toRealValueType(compute);
  loop.operands[0].seen_as = part;
  loop.operands[1].seen_as = compute;
  loop.operands.append(
      {kernels::number(order, part), kernels::number(1 / order, part, kernels::Role::Side)});
  return {{"norms", norm_function(order, loop.count(0, loop.inner))}, compute, part};
}

constexpr auto kVectorNorm = [](auto& op, const at::Tensor& self, const at::Scalar& ord,
                                at::OptionalIntArrayRef dims, bool keepdim,
                                std::optional<at::ScalarType> dtype) {
  const double order = ord.toDouble();
  if (self.numel() == 0) return void(op.output.fill_(order < 0 ? INFINITY : 0));
  check_dtype("norm", self.scalar_type(), kInexact | kComplex32);
  kernels::Loop loop =
      reduction_over({op.output}, self, at::native::make_dim_mask(dims, self.dim()), keepdim);
  const kernels::Fold fold = prepare_norm(loop, order, dtype.value_or(self.scalar_type()));
  kernels::reduce(fold, std::move(loop));
};

// The tensors that are like the first share their launches.
std::vector<at::Tensor> norm_of_each(at::TensorList tensors, const at::Scalar& order,
                                     std::optional<at::ScalarType> dtype) {
  TORCH_CHECK(!tensors.empty(), "Tensor list must have at least one tensor.");
  const at::Tensor& first = tensors.front();
  const at::ScalarType result = dtype.value_or(first.scalar_type());
  const bool is_plain = first.is_privateuseone() && is_among(first.scalar_type(), kFloats) &&
                        is_among(result, kFloats) &&
                        c10::promoteTypes(first.scalar_type(), result) == result &&
                        !order.isComplex();
  std::vector<at::Tensor> norms;
  std::vector<kernels::Loop> loops;
  kernels::Fold fold{};
  for (const at::Tensor& tensor : tensors) {
    if (!is_plain || tensor.dtype() != first.dtype() || tensor.device() != first.device() ||
        tensor.numel() < 2 || !tensor.is_non_overlapping_and_dense()) {
      norms.push_back(at::linalg_vector_norm(tensor, order, {}, /*keepdim=*/false, dtype));
      continue;
    }
    norms.push_back(make_empty({}, first.options().dtype(result)));
    kernels::Loop& loop = loops.emplace_back(kernels::list_loop({tensor, norms.back()}, 0));
    std::swap(loop.operands[0], loop.operands[1]);
    loop.outputs = loop.inner = 1;
    fold = prepare_norm(loop, order.toDouble(), result);
  }
  kernels::reduce_each(fold, std::move(loops));
  return norms;
}

// ATen's meta functions for norm take the order in another type than the operators do.
template <class Meta, class... Dtype>
struct Norm : Meta {
  void meta(const at::Tensor& self, const std::optional<at::Scalar>& order, at::IntArrayRef dims,
            bool keepdim, Dtype... dtype) {
    Meta::meta(self, order ? at::OptionalScalarRef(*order) : at::OptionalScalarRef(), dims, keepdim,
               dtype...);
  }
};

constexpr auto kNorm = [](auto& op, const at::Tensor& self, const std::optional<at::Scalar>& order,
                          at::IntArrayRef dims, bool keepdim, auto... dtype) {
  at::linalg_vector_norm_out(op.output, self, order.value_or(2), dims, keepdim, dtype...);
};

constexpr auto kRenorm = [](auto& op, const at::Tensor& self, const at::Scalar& order, int64_t dim,
                            const at::Scalar& limit) {
  at::DimVector others(self.dim());
  std::iota(others.begin(), others.end(), 0);
  others.erase(others.begin() + at::maybe_wrap_dim(dim, self.dim()));
  const at::Tensor norms = at::linalg_vector_norm(self, order.toDouble(), others, /*keepdim=*/true,
                                                  at::toOpMathType(self.scalar_type()));
  constexpr double kGuard = 1e-7;  // The CPU's, against dividing by zero.
  const at::Tensor factors = at::full_like(norms, limit).div_(norms + kGuard);
  at::mul_out(op.output, self, at::where(norms > limit, factors, 1));
};

// Reads the input twice and keeps no copy of it. ATen's composition serves the rarer cases.
at::Tensor& logsumexp_out(const at::Tensor& self, at::IntArrayRef dims, bool keepdim,
                          at::Tensor& out) {
  const at::ScalarType dtype = self.scalar_type();
  if (!is_among(dtype, kFloats) || out.scalar_type() != dtype || self.device() != out.device() ||
      self.numel() == 0 || dims.empty()) {
    return at::native::logsumexp_out(self, dims, keepdim, out);
  }
  const at::Tensor maxima = [&] {
    TORCH_EXT_IF_NAMED(const at::NoNamesGuard no_names;)
    return self.amax(dims, keepdim);
  }();
  at::native::resize_output(out, maxima.sizes());
  kernels::Loop loop =
      reduction_over({out, maxima}, self, at::native::make_dim_mask(dims, self.dim()), keepdim);
  // The maxima are laid out as a result is, but both lift() and finish() read them.
  loop.outputs = 1;
  kernels::Operand maximum = loop.operands[1];
  loop.operands[1].role = kernels::Role::Side;
  loop.operands.push_back(std::move(maximum));
  kernels::reduce({{"norms", "logsumexp"}, dtype, kernels::value_dtype(dtype)}, std::move(loop));
  TORCH_EXT_IF_NAMED(at::namedinference::propagate_names_for_reduction(out, self, dims, keepdim);)
  return out;
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  structured<structured_linalg_vector_norm>(m, "linalg_vector_norm", "linalg_vector_norm.out",
                                            kVectorNorm);
  structured<Norm<structured_norm_ScalarOpt_dim>>(m, "norm.ScalarOpt_dim", "norm.out", kNorm);
  structured<Norm<structured_norm_ScalarOpt_dim_dtype, at::ScalarType>>(
      m, "norm.ScalarOpt_dim_dtype", "norm.dtype_out", kNorm);
  structured<structured_renorm>(m, "renorm", "renorm.out", kRenorm);
  add_kernel(m, "_foreach_norm.Scalar", norm_of_each);
  add_kernel(m, "logsumexp.out", logsumexp_out);
}

}  // namespace
}  // namespace torch_ext::ops
