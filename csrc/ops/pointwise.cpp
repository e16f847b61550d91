#include "csrc/ops/pointwise.h"

#include <ATen/OpMathType.h>

namespace torch_ext::ops {
namespace {

// The iterator's loop, with every input and output seen as the common dtype.
kernels::Loop pointwise_loop(const at::TensorIteratorBase& iter, int rules) {
  const at::ScalarType common = iter.common_dtype();
  kernels::Loop loop = kernels::loop_of(iter);
  for (int k = 0; k < iter.ntensors(); ++k) {
    const bool wide = k == 2 && (rules & Pointwise::kWideScalar) != 0 &&
                      is_among(common, kHalves) && iter.is_scalar(k);
    loop.operands[k].see_as(wide ? at::kFloat : common);
  }
  if ((rules & Pointwise::kGivesBool) != 0) loop.operands[0].seen_as = at::kBool;
  return loop;
}

}  // namespace

void run_pointwise(const Pointwise& op, const at::TensorIteratorBase& iter,
                   c10::ArrayRef<kernels::Operand> constants) {
  const at::ScalarType common = iter.common_dtype();
  if ((op.rules & Pointwise::kKeepsIntegers) != 0 && c10::isIntegralType(common, false)) {
    return kernels::copy(kernels::loop_of(iter));
  }
  check_dtype(op.function.name, common, op.accepted);
  kernels::Loop loop = pointwise_loop(iter, op.rules);
  loop.operands.append(constants.begin(), constants.end());
  kernels::elementwise(op.function, common, std::move(loop));
}

void run_with_scalars(const Pointwise& op, const at::TensorIteratorBase& iter,
                      c10::ArrayRef<at::Scalar> scalars, c10::ArrayRef<bool> flags) {
  at::ScalarType dtype = iter.common_dtype();
  const bool widens = !scalars.empty() && (op.rules & Pointwise::kNarrowArguments) == 0;
  if (widens) dtype = at::toOpMathType(dtype);
  c10::SmallVector<kernels::Operand, 4> constants;
  for (const at::Scalar& scalar : scalars) constants.push_back(kernels::constant(scalar, dtype));
  for (const bool flag : flags) constants.push_back(kernels::constant(flag));
  run_pointwise(op, iter, constants);
}

}  // namespace torch_ext::ops
