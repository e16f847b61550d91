#include "csrc/ops/pointwise.h"

namespace torch_ext::ops {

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

void run_pointwise(const Pointwise& op, const at::TensorIteratorBase& iter,
                   std::initializer_list<kernels::Operand> constants) {
  const at::ScalarType common = iter.common_dtype();
  if ((op.rules & Pointwise::kKeepsIntegers) != 0 && c10::isIntegralType(common, false)) {
    return kernels::copy(kernels::loop_of(iter));
  }
  check_dtype(op.function.name, common, op.accepted);
  kernels::Loop loop = pointwise_loop(iter, op.rules);
  loop.operands.append(constants);
  kernels::elementwise(op.function, common, std::move(loop));
}

}  // namespace torch_ext::ops
