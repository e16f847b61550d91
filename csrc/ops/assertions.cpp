// _assert_async. A false condition raises at the next wait for the device, which keeps working.
#include <ATen/ATen.h>

#include "csrc/kernels/fault_messages.h"
#include "csrc/kernels/terms.h"
#include "csrc/ops/register.h"

namespace torch_ext::ops {
namespace {

void assert_with_message(const at::Tensor& self, std::string_view message) {
  TORCH_CHECK(self.numel() != 0, "Boolean value of Tensor with no values is ambiguous");
  TORCH_CHECK(self.numel() == 1, "Boolean value of Tensor with more than one value is ambiguous");
  const uint32_t code =
      kernels::fault_with_message(std::string(message.empty() ? "Assertion is failed" : message));
  // Every launch has an output, though nothing reads this one.
  kernels::evaluate({"assertions", "assert_async", kernels::Function::kFaults}, at::kBool,
                    {self.new_empty({}, at::kBool)},
                    {{self, at::kBool}, kernels::constant(static_cast<int>(code))});
}

void assert_plainly(const at::Tensor& self) {
  assert_with_message(self, "Expected Tensor with single nonzero value, but got zero");
}

at::Tensor assert_in_graph(const at::Tensor& self, std::string_view message,
                           const at::Tensor& token) {
  assert_with_message(self, message);
  return token.clone();
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("_assert_async", TORCH_FN(assert_plainly));
  m.impl("_assert_async.msg", TORCH_FN(assert_with_message));
  m.impl("_functional_assert_async.msg", TORCH_FN(assert_in_graph));
}

}  // namespace
}  // namespace torch_ext::ops
