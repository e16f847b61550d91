// Bitwise and logical operators, and shifts.
#include <ATen/native/BinaryOps.h>
#include <ATen/native/UnaryOps.h>

#include "csrc/ops/pointwise.h"

namespace torch_ext::ops {
namespace {

using namespace at::meta;

constexpr Dtypes kBitwise = kIntegers | kBools | kWideUnsigned;
constexpr Pointwise kShiftLeft{{"bitwise", "shift_left"}, kIntegers};
constexpr Pointwise kShiftRight{{"bitwise", "shift_right"}, kIntegers};

// Every operand is cast to bool on the way, so all dtypes share one function.
void run_logical(const char* name, const at::TensorIteratorBase& iter, at::ScalarType dtype) {
  check_dtype(name, dtype, kNumbers | kBools);
  kernels::Loop loop = kernels::loop_of(iter);
  for (kernels::Operand& operand : loop.operands) operand.see_as(at::kBool);
  kernels::elementwise({"bitwise", name}, at::kBool, std::move(loop));
}

void bitwise_not(const at::TensorIteratorBase& iter, const at::Tensor& self) {
  const bool is_bool = self.scalar_type() == at::kBool;
  run_pointwise({{"bitwise", is_bool ? "logical_not" : "bitwise_not"}, kIntegers | kBools}, iter);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  pointwise<structured_bitwise_and_Tensor>(m, "bitwise_and.Tensor", "bitwise_and.Tensor_out",
                                           {{"bitwise", "bitwise_and"}, kBitwise});
  pointwise<structured_bitwise_or_Tensor>(m, "bitwise_or.Tensor", "bitwise_or.Tensor_out",
                                          {{"bitwise", "bitwise_or"}, kBitwise});
  pointwise<structured_bitwise_xor_Tensor>(m, "bitwise_xor.Tensor", "bitwise_xor.Tensor_out",
                                           {{"bitwise", "bitwise_xor"}, kBitwise});
  structured<structured_bitwise_not>(m, "bitwise_not", "bitwise_not.out", bitwise_not);

  at::native::logical_and_stub.set_privateuse1_dispatch_ptr(
      [](auto& iter) { run_logical("bitwise_and", iter, iter.common_dtype()); });
  at::native::logical_or_stub.set_privateuse1_dispatch_ptr(
      [](auto& iter) { run_logical("bitwise_or", iter, iter.common_dtype()); });
  at::native::logical_xor_stub.set_privateuse1_dispatch_ptr(
      [](auto& iter) { run_logical("bitwise_xor", iter, iter.common_dtype()); });
  at::native::logical_not_stub.set_privateuse1_dispatch_ptr(
      [](auto& iter) { run_logical("logical_not", iter, iter.input_dtype()); });
  add_kernel(m, "logical_and.out", at::native::logical_and_out);
  add_kernel(m, "logical_or.out", at::native::logical_or_out);
  add_kernel(m, "logical_xor.out", at::native::logical_xor_out);
  add_kernel(m, "logical_not.out", at::native::logical_not_out);

  pointwise<structured_bitwise_left_shift_Tensor>(m, "bitwise_left_shift.Tensor",
                                                  "bitwise_left_shift.Tensor_out", kShiftLeft);
  pointwise<structured_bitwise_right_shift_Tensor>(m, "bitwise_right_shift.Tensor",
                                                   "bitwise_right_shift.Tensor_out", kShiftRight);
  pointwise<at::native::lshift_stub>(kShiftLeft);
  pointwise<at::native::rshift_stub>(kShiftRight);
  add_kernel(m, "__lshift__.Tensor", TORCH_EXT_NATIVE(__lshift__, __lshift___Tensor));
  add_kernel(m, "__lshift__.Scalar", TORCH_EXT_NATIVE(__lshift__, __lshift___Scalar));
  add_kernel(m, "__ilshift__.Tensor", TORCH_EXT_NATIVE(__ilshift__, __ilshift___Tensor));
  add_kernel(m, "__ilshift__.Scalar", TORCH_EXT_NATIVE(__ilshift__, __ilshift___Scalar));
  add_kernel(m, "__rshift__.Tensor", TORCH_EXT_NATIVE(__rshift__, __rshift___Tensor));
  add_kernel(m, "__rshift__.Scalar", TORCH_EXT_NATIVE(__rshift__, __rshift___Scalar));
  add_kernel(m, "__irshift__.Tensor", TORCH_EXT_NATIVE(__irshift__, __irshift___Tensor));
  add_kernel(m, "__irshift__.Scalar", TORCH_EXT_NATIVE(__irshift__, __irshift___Scalar));
}

}  // namespace
}  // namespace torch_ext::ops
