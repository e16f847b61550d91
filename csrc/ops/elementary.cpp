// The circular and hyperbolic functions, their inverses, and the kin of exp and log.
#include <ATen/native/TensorFactories.h>
#include <ATen/native/UnaryOps.h>

#include "csrc/ops/pointwise.h"

namespace torch_ext::ops {
namespace {

using namespace at::meta;

constexpr Pointwise elementary(const char* name, Dtypes accepted = kInexact, int rules = 0) {
  return {{"elementary", name}, accepted, rules};
}

void logit_backward(const at::TensorIteratorBase& iter, const at::Tensor& /*gradient*/,
                    const at::Tensor& /*self*/, std::optional<double> margin) {
  run_with_scalars(elementary("logit_backward", kFloats), iter, {margin.value_or(-1)});
}

void polar(at::TensorIterator& iter) {
  check_dtype("polar", iter.input_dtype(), kFullFloats);
  kernels::elementwise({"elementary", "polar"}, iter.input_dtype(), kernels::loop_of(iter));
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  pointwise<structured_sin>(m, "sin", "sin.out", elementary("sin"));
  pointwise<structured_cos>(m, "cos", "cos.out", elementary("cos"));
  pointwise<structured_tan>(m, "tan", "tan.out", elementary("tan"));
  pointwise<structured_asin>(m, "asin", "asin.out", elementary("asin"));
  pointwise<structured_acos>(m, "acos", "acos.out", elementary("acos"));
  pointwise<structured_atan>(m, "atan", "atan.out", elementary("atan"));
  pointwise<structured_sinh>(m, "sinh", "sinh.out", elementary("sinh"));
  pointwise<structured_cosh>(m, "cosh", "cosh.out", elementary("cosh"));
  pointwise<structured_tanh>(m, "tanh", "tanh.out", elementary("tanh"));
  pointwise<structured_asinh>(m, "asinh", "asinh.out", elementary("asinh"));
  pointwise<structured_acosh>(m, "acosh", "acosh.out", elementary("acosh"));
  pointwise<structured_atanh>(m, "atanh", "atanh.out", elementary("atanh"));
  pointwise<structured_exp2>(m, "exp2", "exp2.out", elementary("exp2"));
  pointwise<structured_expm1>(m, "expm1", "expm1.out", elementary("expm1"));
  pointwise<structured_log2>(m, "log2", "log2.out", elementary("log2"));
  pointwise<structured_log10>(m, "log10", "log10.out", elementary("log10"));
  pointwise<structured_log1p>(m, "log1p", "log1p.out", elementary("log1p"));
  pointwise<structured_sigmoid>(m, "sigmoid", "sigmoid.out", elementary("sigmoid"));
  pointwise<structured_sinc>(m, "sinc", "sinc.out", elementary("sinc"));
  pointwise<structured_logaddexp>(m, "logaddexp", "logaddexp.out", elementary("logaddexp"));
  pointwise<structured_logaddexp2>(m, "logaddexp2", "logaddexp2.out",
                                   elementary("logaddexp2", kFloats));
  pointwise<structured_atan2>(m, "atan2", "atan2.out", elementary("atan2", kFloats));
  pointwise<structured_hypot>(m, "hypot", "hypot.out", elementary("hypot", kFloats));
  pointwise<structured_xlogy_Tensor>(m, "xlogy.Tensor", "xlogy.OutTensor",
                                     elementary("xlogy", kFloats));
  pointwise<structured_special_xlog1py>(m, "special_xlog1py", "special_xlog1py.out",
                                        elementary("xlog1py", kFloats));

  pointwise<at::native::logit_stub>(elementary("logit", kFloats, Pointwise::kNarrowArguments));
  add_kernel(m, "logit", at::native::logit);
  add_kernel(m, "logit_", at::native::logit_);
  add_kernel(m, "logit.out", at::native::logit_out);
  structured<structured_logit_backward>(m, "logit_backward", "logit_backward.grad_input",
                                        logit_backward);

  pointwise<at::native::angle_stub>(elementary("angle"));
  add_kernel(m, "angle", at::native::angle);
  add_kernel(m, "angle.out", at::native::angle_out);
  at::native::polar_stub.set_privateuse1_dispatch_ptr(polar);
  add_kernel(m, "polar.out", at::native::polar_out);
}

}  // namespace
}  // namespace torch_ext::ops
