// Registers kernels with the dispatcher. Each refuses tensors on different devices, and falls back
// where float64 is missing.
#pragma once

#include <torch/library.h>

#include <functional>

#include "csrc/kernels/faults.h"
#include "csrc/ops/fallback.h"
#include "csrc/ops/same_device.h"

namespace torch_ext::ops {

// `name` is "add" or "add.Tensor". Empty if ATen has no such operator.
std::optional<c10::OperatorHandle> find_operator(const std::string& name);

template <class Signature>
class RegisteredKernel;

// One class for each signature, not for each operator, keeps the boxing code small.
template <class Result, class... Args>
class RegisteredKernel<Result(Args...)> {
 public:
  RegisteredKernel(std::string name, std::function<Result(Args...)> body)
      : name_(std::move(name)), body_(std::move(body)) {}

  Result operator()(Args... args) {
    DeviceTally devices;
    (devices.add(args), ...);
    if (devices.is_mixed()) {
      common_device(find_operator(name_).value().schema(), c10::impl::boxArgs<Args...>(args...));
    }
    // Autocast has had its say on this operator, and gets none on those that the body calls.
    const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::DispatchKey::AutocastPrivateUse1);
    try {
      return body_(args...);
    } catch (const kernels::NeedsFloat64&) {
      return c10::impl::BoxedKernelWrapper<Result(Args...)>::call(
          c10::BoxedKernel::makeFromFunction<run_on_cpu>(), find_operator(name_).value(), {},
          args...);
    }
  }

 private:
  std::string name_;
  std::function<Result(Args...)> body_;
};

template <class Signature>
void add_kernel(torch::Library& library, const std::string& name, std::function<Signature> body) {
  library.impl(name.c_str(), RegisteredKernel<Signature>(name, std::move(body)));
}

template <class Body>
void add_kernel(torch::Library& library, const std::string& name, Body body) {
  add_kernel(library, name, std::function(std::move(body)));
}

// Picks one of ATen's own overloaded front ends by its operator's schema.
#define TORCH_EXT_NATIVE(function, op) static_cast<at::_ops::op::schema*>(&at::native::function)

}  // namespace torch_ext::ops
