// Vector norms of every order, and renorm.
#include <ATen/ATen.h>
#include <ATen/OpMathType.h>

#include "csrc/ops/dtypes.h"
#include "csrc/ops/reductions.h"
#include "csrc/ops/structured.h"

namespace torch_ext::ops {
namespace {

using namespace at::meta;

const char* function_for(double order, int64_t count) {
  if (order == 0) return "norm_zero";
  // One element is its own norm, however its power would round.
  if (order == INFINITY || count == 1) return "norm_largest";
  if (order == -INFINITY) return "norm_smallest";
  return order == 1 ? "norm_one" : order == 2 ? "norm_two" : "norm_any";
}

constexpr auto kVectorNorm = [](auto& op, const at::Tensor& self, const at::Scalar& ord,
                                at::OptionalIntArrayRef dims, bool keepdim,
                                std::optional<at::ScalarType> dtype) {
  const double order = ord.toDouble();
  if (self.numel() == 0) return void(op.output.fill_(order < 0 ? INFINITY : 0));
  check_dtype("norm", self.scalar_type(), kInexact | kComplex32);
  const at::ScalarType compute = kernels::value_dtype(dtype.value_or(self.scalar_type()));
  const at::ScalarType part = c10::toRealValueType(compute);
  kernels::Loop loop =
      reduction_over({op.output}, self, at::native::make_dim_mask(dims, self.dim()), keepdim);
  loop.operands[0].seen_as = part;
  loop.operands[1].seen_as = compute;
  const double inverse = 1 / order;
  loop.operands.push_back(kernels::constant_at(&order, at::kDouble, part));
  loop.operands.push_back(kernels::constant_at(&inverse, at::kDouble, part));
  loop.operands.back().role = kernels::Role::Side;
  const char* name = function_for(order, loop.count(0, loop.inner));
  kernels::reduce({{"norms", name}, compute, part}, std::move(loop));
};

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

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  structured<structured_linalg_vector_norm>(m, "linalg_vector_norm", "linalg_vector_norm.out",
                                            kVectorNorm);
  structured<Norm<structured_norm_ScalarOpt_dim>>(m, "norm.ScalarOpt_dim", "norm.out", kNorm);
  structured<Norm<structured_norm_ScalarOpt_dim_dtype, at::ScalarType>>(
      m, "norm.ScalarOpt_dim_dtype", "norm.dtype_out", kNorm);
  structured<structured_renorm>(m, "renorm", "renorm.out", kRenorm);
}

}  // namespace
}  // namespace torch_ext::ops
