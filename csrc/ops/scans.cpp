// Running sums, products and extremes.
#include <ATen/ATen.h>
#include <ATen/MemoryOverlap.h>

#include "csrc/kernels/order.h"
#include "csrc/kernels/scan.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/reductions.h"
#include "csrc/ops/structured.h"

namespace torch_ext::ops {
namespace {

using kernels::Fold;
using kernels::Loop;

// The last tensor is the input. The loop's dimension 0 is `dim`.
Loop scan_loop(at::TensorList tensors, int64_t dim) {
  const auto outputs = tensors.slice(0, tensors.size() - 1);
  for (const at::Tensor& output : outputs) at::assert_no_internal_overlap(output);
  Loop loop = kernels::loop_of(tensors, static_cast<int>(outputs.size()));
  kernels::move_dim(loop, loop.rank() - 1 - static_cast<int>(at::maybe_wrap_dim(dim, loop.rank())),
                    0);
  loop.operands.push_back(kernels::constant(0, kernels::Role::Side));
  return loop;
}

// The shader casts the input to the result's dtype as it reads.
void accumulate(const Fold& fold, const at::Tensor& self, int64_t dim, const at::Tensor& result) {
  Loop loop = scan_loop({result, self}, dim);
  loop.operands[1].seen_as = fold.compute;
  kernels::scan(fold, std::move(loop));
}

// Serves the dtypes outside `guarded` with the plain reduction of that name. Those that the CPU
// accumulates in a wider one take a third part.
auto running(const char* name, const char* plain_name, Dtypes guarded, Dtypes widened) {
  return [=](auto& op, const at::Tensor& self, int64_t dim, auto /*dtype*/) {
    const at::ScalarType dtype = op.output.scalar_type();
    if (self.numel() == 0) return;
    if (self.dim() == 0) return void(op.output.copy_(self));
    check_dtype(name, dtype, kNumbers);
    const at::ScalarType part = kernels::value_dtype(dtype);
    const int parts = is_among(dtype, widened) ? 3 : 2;
    accumulate(is_among(dtype, guarded) ? Fold{{"scans", name}, dtype, part, parts}
                                        : Fold{{"reductions", plain_name}, dtype, part},
               self, dim, op.output);
  };
}

at::Tensor& logcumsumexp_out(const at::Tensor& self, int64_t dim, at::Tensor& out) {
  const at::ScalarType dtype = self.scalar_type();
  at::maybe_wrap_dim(dim, self.dim());
  check_dtype("logcumsumexp", dtype, kInexact);
  at::native::check_scalar_type_device_layout_equal(out, self);
  at::native::resize_output(out, self.sizes());
  if (self.dim() == 0) return out.copy_(self);
  accumulate(
      {{"scans", "logcumsumexp"}, dtype, kernels::value_dtype(dtype), self.is_complex() ? 1 : 3},
      self, dim, out);
  return out;
}

at::Tensor logcumsumexp(const at::Tensor& self, int64_t dim) {
  at::Tensor result = at::empty(self.sizes(), self.options());
  return logcumsumexp_out(self, dim, result);
}

auto running_extreme(const char* name) {
  return [name](const at::Tensor& self, at::Tensor& values, at::Tensor& indices, int64_t dim) {
    const at::ScalarType dtype = self.scalar_type();
    check_dtype(name, dtype, kReals | kBools);
    Loop loop = scan_loop({indices, values, self}, dim);
    const at::ScalarType part = located_part(dtype, loop.sizes[0]);
    loop.add_counter(0, part);
    kernels::scan({{"extremes", name}, dtype, part, 2}, std::move(loop));
  };
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  using namespace at::meta;
  const Dtypes singles = dtypes(at::kFloat, at::kComplexFloat);
  structured<structured_cumsum>(m, "cumsum", "cumsum.out",
                                running("cumsum", "sum", singles, singles));
  structured<structured_cumprod>(m, "cumprod", "cumprod.out",
                                 running("cumprod", "prod", kInexact, dtypes(at::kFloat)));
  add_kernel(m, "_logcumsumexp", logcumsumexp);
  add_kernel(m, "_logcumsumexp.out", logcumsumexp_out);
  add_kernel(m, "_cummax_helper", running_extreme("cummax"));
  add_kernel(m, "_cummin_helper", running_extreme("cummin"));
}

}  // namespace
}  // namespace torch_ext::ops
