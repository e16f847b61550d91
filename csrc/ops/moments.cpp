// std, var, std_mean and var_mean. ATen's own front end refuses this device before PyTorch 2.12.
#include <ATen/ATen.h>
#include <ATen/native/ReduceOpsUtils.h>

#include "csrc/kernels/reduce.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/register.h"

namespace torch_ext::ops {
namespace {

using Correction = const std::optional<at::Scalar>&;

struct Moments {
  bool take_sqrt;
  at::OptionalIntArrayRef dims;
  double correction;
  bool keepdim;

  const char* name() const { return take_sqrt ? "std" : "var"; }
  // `mean` may be undefined.
  void compute(const at::Tensor& self, at::Tensor& spread, at::Tensor& mean) const;
  void of_complex(const at::Tensor& self, at::Tensor& spread, at::Tensor& mean) const;
};

// The variance is the sum of the two parts' variances.
void Moments::of_complex(const at::Tensor& self, at::Tensor& spread, at::Tensor& mean) const {
  const auto options = self.options().dtype(c10::toRealValueType(spread.scalar_type()));
  const std::array parts{at::real(self), at::imag(self)};
  std::array<at::Tensor, 2> variances;
  std::array<at::Tensor, 2> means;
  for (size_t k = 0; k < parts.size(); ++k) {
    variances[k] = at::empty({0}, options);
    if (mean.defined()) means[k] = at::empty({0}, options);
    Moments{false, dims, correction, keepdim}.compute(parts[k], variances[k], means[k]);
  }
  at::add_out(spread, variances[0], variances[1]);
  if (take_sqrt) spread.sqrt_();
  if (mean.defined()) at::complex_out(mean, means[0], means[1]);
}

void Moments::compute(const at::Tensor& self, at::Tensor& spread, at::Tensor& mean) const {
  TORCH_CHECK(self.is_floating_point() || self.is_complex(),
              "std and var only support floating point and complex dtypes");
  if (self.is_complex()) return of_complex(self, spread, mean);
  const at::ScalarType dtype = spread.scalar_type();
  const at::TensorIterator iter =
      mean.defined() ? at::native::make_reduction(name(), spread, mean, self, dims, keepdim, dtype)
                     : at::native::make_reduction(name(), spread, self, dims, keepdim, dtype);
  TORCH_CHECK(at::canCast(self.scalar_type(), dtype), "result type ", self.scalar_type(),
              " can't be cast to the desired output type ", dtype);
  const int64_t count = self.numel() / std::max<int64_t>(spread.numel(), 1);
  const double freedom = static_cast<double>(count) - correction;
  if (freedom <= 0) {
    TORCH_WARN(name(), "(): degrees of freedom is <= 0: the correction is not below the ", count,
               " elements of each result");
  }
  if (count == 0) {
    spread.fill_(NAN);
    if (mean.defined()) mean.fill_(NAN);
    return;
  }
  check_dtype(name(), dtype, kFloats);
  const at::ScalarType part = kernels::value_dtype(dtype);
  kernels::Loop loop = kernels::reduction_loop(iter);
  const double divisor = freedom > 0 ? freedom : 0;
  loop.operands.push_back(kernels::constant_at(&divisor, at::kDouble, part));
  loop.operands.back().role = kernels::Role::Side;
  // A half's squares are never out of float32's range, and a double's have no wider type to match.
  const int parts = dtype == at::kFloat || dtype == at::kBFloat16 ? 6 : 4;
  kernels::reduce({{"moments", name()}, dtype, part, parts}, std::move(loop));
}

void add_forms(torch::Library& m, const std::string& name, bool take_sqrt) {
  const auto run = [take_sqrt](const at::Tensor& self, at::OptionalIntArrayRef dims,
                               Correction correction, bool keepdim, at::Tensor spread,
                               at::Tensor mean) {
    if (!spread.defined())
      spread = at::empty({0}, self.options().dtype(c10::toRealValueType(self.scalar_type())));
    Moments{take_sqrt, dims, correction.value_or(1).toDouble(), keepdim}.compute(self, spread,
                                                                                 mean);
    return std::tuple(spread, mean);
  };
  add_kernel(m, name + ".correction",
             [run](const at::Tensor& self, at::OptionalIntArrayRef dims, Correction correction,
                   bool keepdim) -> at::Tensor {
               return std::get<0>(run(self, dims, correction, keepdim, {}, {}));
             });
  add_kernel(m, name + ".correction_out",
             [run](const at::Tensor& self, at::OptionalIntArrayRef dims, Correction correction,
                   bool keepdim, at::Tensor& out) -> at::Tensor& {
               run(self, dims, correction, keepdim, out, {});
               return out;
             });
  add_kernel(m, name + "_mean.correction",
             [run](const at::Tensor& self, at::OptionalIntArrayRef dims, Correction correction,
                   bool keepdim) {
               return run(self, dims, correction, keepdim, {}, at::empty({0}, self.options()));
             });
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  add_forms(m, "std", /*take_sqrt=*/true);
  add_forms(m, "var", /*take_sqrt=*/false);
}

}  // namespace
}  // namespace torch_ext::ops
