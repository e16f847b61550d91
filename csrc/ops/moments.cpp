// std, var, std_mean and var_mean. ATen's own front end refuses this device before PyTorch 2.12.
#include <ATen/ATen.h>
#include <ATen/native/Resize.h>

#include "csrc/ops/dtypes.h"
#include "csrc/ops/memory.h"
#include "csrc/ops/reductions.h"
#include "csrc/ops/register.h"
#include "csrc/runtime/compat.h"

namespace torch_ext::ops {
namespace {

using Correction = const std::optional<at::Scalar>&;
using Results = c10::SmallVector<at::Tensor, 2>;  // The spread, then the mean if it is wanted.

struct Moments {
  bool take_sqrt;
  at::native::DimMask reduced;
  double correction;
  bool keepdim;

  const char* name() const { return take_sqrt ? "std" : "var"; }
  // The results have their shapes already.
  void of_real(const at::Tensor& self, const Results& results) const;
  void of_complex(const at::Tensor& self, Results& results) const;
};

void Moments::of_real(const at::Tensor& self, const Results& results) const {
  const at::ScalarType dtype = results[0].scalar_type();
  TORCH_CHECK(at::canCast(self.scalar_type(), dtype), "result type ", self.scalar_type(),
              " can't be cast to the desired output type ", dtype);
  const int64_t count = self.numel() / std::max<int64_t>(results[0].numel(), 1);
  const double freedom = static_cast<double>(count) - correction;
  if (freedom <= 0) {
    TORCH_WARN(name(), "(): degrees of freedom is <= 0: the correction is not below the ", count,
               " elements of each result");
  }
  if (count == 0) {
    for (const at::Tensor& result : results) result.fill_(NAN);
    return;
  }
  check_dtype(name(), dtype, kFloats);
  const at::ScalarType part = kernels::value_dtype(dtype);
  kernels::Loop loop = reduction_over(results, self, reduced, keepdim);
  loop.operands.back().seen_as = dtype;
  loop.operands.push_back(kernels::number(freedom > 0 ? freedom : 0, part, kernels::Role::Side));
  // A half's squares are never out of float32's range, and a double's have no wider type to match.
  const int parts = dtype == at::kFloat || dtype == at::kBFloat16 ? 6 : 4;
  kernels::reduce({{"moments", name()}, dtype, part, parts}, std::move(loop));
}

// The variance is the sum of the two parts' variances.
void Moments::of_complex(const at::Tensor& self, Results& results) const {
  TORCH_EXT_IF_NAMED(const at::NoNamesGuard no_names;)
  const auto options = self.options().dtype(c10::toRealValueType(results[0].scalar_type()));
  const auto of_part = [&](const at::Tensor& part) {
    Results found;
    for (const at::Tensor& result : results) found.push_back(make_empty(result.sizes(), options));
    Moments{false, reduced, correction, keepdim}.of_real(part, found);
    return found;
  };
  const Results real = of_part(at::real(self));
  const Results imaginary = of_part(at::imag(self));
  at::add_out(results[0], real[0], imaginary[0]);
  if (take_sqrt) results[0].sqrt_();
  if (results.size() > 1) at::complex_out(results[1], real[1], imaginary[1]);
}

void add_forms(torch::Library& m, const std::string& name, bool take_sqrt) {
  // An undefined result is made, and any other resized.
  const auto run = [take_sqrt](const at::Tensor& self, at::OptionalIntArrayRef dims,
                               Correction correction, bool keepdim, Results results) {
    TORCH_CHECK(self.is_floating_point() || self.is_complex(),
                "std and var only support floating point and complex dtypes");
    const auto reduced = at::native::make_dim_mask(dims, self.dim());
    const at::DimVector sizes = at::native::shape_from_dim_mask(self, reduced, keepdim);
    for (size_t k = 0; k < results.size(); ++k) {
      if (results[k].defined()) {
        at::native::resize_output(results[k], sizes);
      } else {
        const auto dtype = k == 0 ? c10::toRealValueType(self.scalar_type()) : self.scalar_type();
        results[k] = make_empty(sizes, self.options().dtype(dtype));
      }
      TORCH_EXT_IF_NAMED(at::namedinference::propagate_names_for_reduction(
                             results[k], self, dims.value_or(at::IntArrayRef{}), keepdim);)
    }
    const Moments moments{take_sqrt, reduced, correction.value_or(1).toDouble(), keepdim};
    self.is_complex() ? moments.of_complex(self, results) : moments.of_real(self, results);
    return results;
  };
  add_kernel(m, name + ".correction",
             [run](const at::Tensor& self, at::OptionalIntArrayRef dims, Correction correction,
                   bool keepdim) -> at::Tensor {
               return run(self, dims, correction, keepdim, Results(1))[0];
             });
  add_kernel(m, name + ".correction_out",
             [run](const at::Tensor& self, at::OptionalIntArrayRef dims, Correction correction,
                   bool keepdim, at::Tensor& out) -> at::Tensor& {
               run(self, dims, correction, keepdim, {out});
               return out;
             });
  add_kernel(m, name + "_mean.correction",
             [run](const at::Tensor& self, at::OptionalIntArrayRef dims, Correction correction,
                   bool keepdim) {
               const Results both = run(self, dims, correction, keepdim, Results(2));
               return std::tuple(both[0], both[1]);
             });
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  add_forms(m, "std", /*take_sqrt=*/true);
  add_forms(m, "var", /*take_sqrt=*/false);
}

}  // namespace
}  // namespace torch_ext::ops
