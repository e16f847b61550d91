// Elementwise maxima and minima, and the operators that clamp.
#include <ATen/native/BinaryOps.h>

#include <ATen/ops/_add_relu_ops.h>

#include "csrc/ops/pointwise.h"
#include "csrc/ops/tensors.h"

namespace torch_ext::ops {
namespace {

using namespace at::meta;

constexpr Pointwise bounding(const char* name, Dtypes accepted = kReals | kBools) {
  return {{"clamp", name}, accepted, Pointwise::kNarrowArguments};
}

// ATen's meta functions take their bounds by other types than the dispatcher passes.
template <class Meta, class Bound, class Reference>
struct Clamp : Meta {
  void meta(const at::Tensor& self, const std::optional<Bound>& low,
            const std::optional<Bound>& high) {
    Meta::meta(self, refer_to(low), refer_to(high));
  }

  static Reference refer_to(const std::optional<Bound>& bound) {
    return bound ? Reference(*bound) : Reference();
  }
};

void clamp_to_scalars(const at::TensorIteratorBase& iter, const at::Tensor& /*self*/,
                      const std::optional<at::Scalar>& low, const std::optional<at::Scalar>& high) {
  if (low && high) return run_with_scalars(bounding("clamp", kReals), iter, {*low, *high});
  run_with_scalars(bounding(low ? "maximum" : "minimum", kReals), iter,
                   {low.value_or(high.value_or(0))});
}

void clamp_to_tensors(const at::TensorIteratorBase& iter, const at::Tensor& /*self*/,
                      const std::optional<at::Tensor>& low,
                      const std::optional<at::Tensor>& /*high*/) {
  if (iter.ninputs() == 3) return run_pointwise(bounding("clamp", kReals), iter);
  run_pointwise(bounding(is_given(low) ? "maximum" : "minimum"), iter);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  pointwise<structured_maximum>(m, "maximum", "maximum.out", bounding("maximum"));
  pointwise<structured_minimum>(m, "minimum", "minimum.out", bounding("minimum"));
  pointwise<structured_fmax>(m, "fmax", "fmax.out", bounding("fmax"));
  pointwise<structured_fmin>(m, "fmin", "fmin.out", bounding("fmin"));
  pointwise<structured_heaviside>(m, "heaviside", "heaviside.out", bounding("heaviside"));

  pointwise<structured_clamp_min>(m, "clamp_min", "clamp_min.out", bounding("maximum", kReals));
  pointwise<structured_clamp_max>(m, "clamp_max", "clamp_max.out", bounding("minimum", kReals));
  pointwise<structured_clamp_min_Tensor>(m, "clamp_min.Tensor", "clamp_min.Tensor_out",
                                         bounding("maximum"));
  pointwise<structured_clamp_max_Tensor>(m, "clamp_max.Tensor", "clamp_max.Tensor_out",
                                         bounding("minimum"));
  structured<Clamp<structured_clamp, at::Scalar, at::OptionalScalarRef>>(m, "clamp", "clamp.out",
                                                                         clamp_to_scalars);
  structured<Clamp<structured_clamp_Tensor, at::Tensor, at::OptionalTensorRef>>(
      m, "clamp.Tensor", "clamp.Tensor_out", clamp_to_tensors);

  add_kernel(m, "relu", at::native::relu);
  add_kernel(m, "relu_", at::native::relu_);
  add_kernel(m, "hardtanh", at::native::hardtanh);
  add_kernel(m, "hardtanh_", at::native::hardtanh_);
  add_kernel(m, "hardtanh.out", at::native::hardtanh_out);
  pointwise<at::native::add_clamp_stub>(bounding("add_clamp", kReals & ~kHalves));
  add_kernel(m, "_add_relu.Tensor", TORCH_EXT_NATIVE(add_relu, _add_relu_Tensor));
  add_kernel(m, "_add_relu.Scalar", TORCH_EXT_NATIVE(add_relu, _add_relu_Scalar));
  add_kernel(m, "_add_relu_.Tensor", TORCH_EXT_NATIVE(add_relu_, _add_relu__Tensor));
  add_kernel(m, "_add_relu_.Scalar", TORCH_EXT_NATIVE(add_relu_, _add_relu__Scalar));
  add_kernel(m, "_add_relu.out", at::native::add_relu_out);
}

}  // namespace
}  // namespace torch_ext::ops
