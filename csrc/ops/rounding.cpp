// floor, ceil, trunc, round and frac.
#include <ATen/OpMathType.h>

#include <cmath>

#include "csrc/ops/pointwise.h"

namespace torch_ext::ops {
namespace {

using namespace at::meta;

constexpr Pointwise rounding(const char* name) {
  return {{"rounding", name}, kFloats, Pointwise::kKeepsIntegers};
}

void round_decimals(const at::TensorIteratorBase& iter, const at::Tensor& /*self*/,
                    int64_t decimals) {
  if (decimals == 0) return run_pointwise({{"rounding", "round"}, kFloats}, iter);
  const double power = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  run_pointwise({{"rounding", decimals > 0 ? "round_decimals" : "round_tens"}, kFloats}, iter,
                {kernels::constant_at(&power, at::kDouble, at::toOpMathType(iter.common_dtype()))});
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  pointwise<structured_floor>(m, "floor", "floor.out", rounding("floor"));
  pointwise<structured_ceil>(m, "ceil", "ceil.out", rounding("ceil"));
  pointwise<structured_trunc>(m, "trunc", "trunc.out", rounding("trunc"));
  pointwise<structured_round>(m, "round", "round.out", rounding("round"));
  structured<structured_round_decimals>(m, "round.decimals", "round.decimals_out", round_decimals);
  pointwise<structured_frac>(m, "frac", "frac.out", {{"rounding", "frac"}, kFloats});
}

}  // namespace
}  // namespace torch_ext::ops
