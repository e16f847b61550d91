// Remainders, and the common divisors and multiples that come from them.
#include "csrc/ops/pointwise.h"

namespace torch_ext::ops {
namespace {

using namespace at::meta;
using kernels::Function;

constexpr Pointwise euclid(const char* name) {
  return {{"remainders", name, Function::kUnpacked}, kIntegers};
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  pointwise<structured_fmod_Tensor>(m, "fmod.Tensor", "fmod.Tensor_out",
                                    {{"remainders", "fmod", Function::kIntegerFaults}, kReals});
  pointwise<structured_remainder_Tensor>(
      m, "remainder.Tensor", "remainder.Tensor_out",
      {{"remainders", "remainder", Function::kIntegerFaults}, kReals});
  add_kernel(m, "remainder.Scalar_Tensor", TORCH_EXT_NATIVE(remainder, remainder_Scalar_Tensor));
  pointwise<structured_gcd>(m, "gcd", "gcd.out", euclid("gcd"));
  pointwise<structured_lcm>(m, "lcm", "lcm.out", euclid("lcm"));
}

}  // namespace
}  // namespace torch_ext::ops
