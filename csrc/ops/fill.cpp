// fill_ and zero_.
#include <ATen/ATen.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/Fill.h>

#include "csrc/kernels/elementwise.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/register.h"

namespace torch_ext::ops {
namespace {

void fill(at::TensorIterator& iter, const at::Scalar& value) {
  kernels::Loop loop = kernels::loop_of(iter);
  // The CPU lets a single narrow float overflow to infinity, which `where` with a scalar relies on.
  if (iter.numel() == 1 && is_among(iter.dtype(), kHalves | kFloat8s)) {
    const double wide = value.toDouble();
    loop.operands.push_back(kernels::constant_at(&wide, at::kDouble, iter.dtype()));
  } else {
    loop.operands.push_back(kernels::constant(value, iter.dtype()));
  }
  kernels::copy(std::move(loop));
}

// In every dtype that has a zero, all its bits are zero.
at::Tensor& zero(at::Tensor& self) {
  kernels::Loop loop = kernels::loop_of(at::TensorIteratorConfig()
                                            .set_check_mem_overlap(false)
                                            .check_all_same_dtype(false)
                                            .add_output(self)
                                            .resize_outputs(false)
                                            .build());
  loop.operands.push_back({kernels::Source::Constant, self.scalar_type(), self.scalar_type()});
  kernels::copy(std::move(loop));
  return self;
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("zero_", TORCH_FN(zero));
  m.impl("fill_.Scalar", TORCH_EXT_NATIVE(fill_, fill__Scalar));
  m.impl("fill_.Tensor", TORCH_EXT_NATIVE(fill_, fill__Tensor));
}

}  // namespace
}  // namespace torch_ext::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(fill_stub, &torch_ext::ops::fill)
}  // namespace at::native
