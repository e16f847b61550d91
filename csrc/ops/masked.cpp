// Selection and filling by a mask.
#include <ATen/ATen.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/Resize.h>

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/indirect.h"
#include "csrc/kernels/scan.h"
#include "csrc/ops/register.h"
#include "csrc/runtime/compat.h"

namespace torch_ext::ops {
namespace {

// For each element in row-major order, how many are true up to and including it.
at::Tensor running_count(const at::Tensor& mask) {
  const at::ScalarType dtype = mask.numel() <= INT32_MAX ? at::kInt : at::kLong;
  at::Tensor counts = at::empty(mask.sizes(), mask.options().dtype(dtype));
  const at::Tensor flat = mask.reshape(-1);
  kernels::Loop loop = kernels::loop_of({counts.view(-1), flat});
  loop.operands[1].seen_as = dtype;
  loop.operands.push_back(kernels::constant(0, kernels::Role::Side));
  kernels::scan({{"reductions", "sum"}, dtype, dtype}, std::move(loop));
  return counts;
}

at::Tensor& masked_select_out(const at::Tensor& self, const at::Tensor& mask, at::Tensor& out) {
  TORCH_EXT_IF_NAMED(at::namedinference::compute_broadcast_outnames(self, mask);
                     const at::NoNamesGuard no_names;)
  TORCH_CHECK(mask.scalar_type() == at::kBool, "masked_select: expected BoolTensor for mask");
  TORCH_CHECK(self.scalar_type() == out.scalar_type(),
              "masked_select(): self and result must have the same scalar type");
  at::assert_no_internal_overlap(out);
  at::assert_no_overlap(out, self);
  at::assert_no_overlap(out, mask);
  const auto [selected, values] = at::expand_outplace(mask, self);
  if (values->numel() == 0) {
    at::native::resize_output(out, {0});
    return out;
  }
  const at::Tensor counts = running_count(*selected);
  const auto total = counts.view(-1)[-1].item<int64_t>();
  at::native::resize_output(out, {total});
  if (total == 0) return out;

  kernels::Loop loop =
      kernels::loop_of({out[0].expand(values->sizes()), *values, *selected, counts});
  const int64_t stride = out.stride(0) * out.element_size();
  loop.operands[0].reach = (total - 1) * stride;
  loop.operands[3].seen_as = at::kLong;
  loop.operands.push_back(kernels::constant(stride));
  kernels::copy_indirect({"indexing", "masked_select", kernels::Function::kMovesOnly},
                         std::move(loop), 0);
  return out;
}

at::Tensor masked_select(const at::Tensor& self, const at::Tensor& mask) {
  at::Tensor result = at::empty({0}, self.options());
  return masked_select_out(self, mask, result);
}

void fill_where(at::Tensor self, at::Tensor mask, const at::Scalar& value) {
  // An element that a broadcast repeats is filled if any of its places is selected.
  for (int64_t d = 0; d < self.dim(); ++d) {
    if (self.stride(d) != 0 || self.size(d) <= 1) continue;
    mask = mask.expand(self.sizes()).any(d, /*keepdim=*/true);
    self = self.narrow(d, 0, 1);
  }
  kernels::Loop loop = kernels::loop_of(at::TensorIteratorConfig()
                                            .set_check_mem_overlap(false)
                                            .check_all_same_dtype(false)
                                            .allow_cpu_scalars(true)
                                            .resize_outputs(false)
                                            .add_output(self)
                                            .add_const_input(mask)
                                            .add_const_input(self)
                                            .build());
  loop.operands.insert(loop.operands.begin() + 2, kernels::constant(value, self.scalar_type()));
  kernels::elementwise({"move", "where", kernels::Function::kMovesOnly}, self.scalar_type(),
                       std::move(loop));
}

at::Tensor& masked_fill(at::Tensor& self, const at::Tensor& mask, const at::Scalar& value) {
  TORCH_EXT_IF_NAMED(const auto names =
                         at::namedinference::broadcast_to_outnames(self, mask, "masked_fill_");)
  TORCH_CHECK(mask.scalar_type() == at::kBool,
              "masked_fill_ only supports boolean masks, but got mask with dtype ", mask.dtype());
  at::assert_no_partial_overlap(self, mask);
  {
    TORCH_EXT_IF_NAMED(const at::NoNamesGuard no_names;)
    fill_where(self, mask, value);
  }
  TORCH_EXT_IF_NAMED(at::namedinference::propagate_names_if_nonempty(self, names);)
  return self;
}

at::Tensor& masked_fill_from(at::Tensor& self, const at::Tensor& mask, const at::Tensor& value) {
  TORCH_CHECK(value.dim() == 0,
              "masked_fill_ only supports a 0-dimensional value tensor, but got tensor with ",
              value.dim(), " dimension(s).");
  return masked_fill(self, mask, value.item());
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("masked_fill_.Scalar", TORCH_FN(masked_fill));
  m.impl("masked_fill_.Tensor", TORCH_FN(masked_fill_from));
  m.impl("masked_select", TORCH_FN(masked_select));
  m.impl("masked_select.out", TORCH_FN(masked_select_out));
}

}  // namespace
}  // namespace torch_ext::ops
