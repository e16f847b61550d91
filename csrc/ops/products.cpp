// Matrix and vector products.
#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/Resize.h>

#include "csrc/kernels/product.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/memory.h"
#include "csrc/ops/structured.h"

namespace torch_ext::ops {
namespace {

using at::Scalar;
using at::Tensor;

// Products are the operators that get conjugate and negative views as they are.
Tensor readable(const Tensor& input, const Tensor& result) {
  const bool overlaps = input.is_alias_of(result) &&
                        at::get_overlap_status(input, result) != at::MemOverlapStatus::No;
  return overlaps || input.is_conj() || input.is_neg() ? input.clone() : input;
}

// The stride of the dimension that is `from_end` places before the last, or 0 where it broadcasts.
int64_t stride_of(const Tensor& tensor, int64_t from_end) {
  const int64_t dim = tensor.defined() ? tensor.dim() - 1 - from_end : -1;
  return dim < 0 || tensor.sizes()[dim] == 1 ? 0 : tensor.strides()[dim];
}

// The factors are matrices or batches of them. A result without their batch sums over it.
void multiply(const Tensor& result, const Tensor& first, const Tensor& second,
              const Tensor& summand = {}, const Scalar& beta = 0, const Scalar& alpha = 1) {
  if (result.numel() == 0) return;
  at::assert_no_internal_overlap(result);
  const bool adds = beta.toComplexDouble() != 0.0;
  // As in BLAS, a zero alpha hides even a NaN in the factors.
  if (first.numel() == 0 || (first.dim() == 2 && alpha.toComplexDouble() == 0.0)) {
    if (adds) return (void)result.copy_(summand * beta);
    return (void)result.zero_();
  }
  check_dtype("addmm_impl_cpu_", first.scalar_type(), kNumbers);
  if (result.is_conj() || result.is_neg()) {
    const Tensor plain = make_empty(result.sizes(), result.options());
    multiply(plain, first, second, summand, beta, alpha);
    return (void)result.copy_(plain);
  }
  const Tensor left = readable(first, result);
  const Tensor right = readable(second, result);
  const Tensor addend = !adds                     ? Tensor()
                        : summand.is_same(result) ? summand
                                                  : readable(summand, result);
  kernels::Product product(result, left, right, addend, alpha, beta);
  product.sum(left.size(-1), {0, stride_of(left, 0), stride_of(right, 1), 0});
  product.keep(right.size(-1),
               {stride_of(result, 0), 0, stride_of(right, 0), stride_of(addend, 0)});
  product.keep(left.size(-2), {stride_of(result, 1), stride_of(left, 1), 0, stride_of(addend, 1)});
  if (left.dim() == 3) {
    const kernels::Product::Strides batch{stride_of(result, 2), stride_of(left, 2),
                                          stride_of(right, 2), stride_of(addend, 2)};
    result.dim() == 3 ? product.keep(left.size(0), batch) : product.sum(left.size(0), batch);
  }
  product.run();
}

// Without names, which the meta function has checked already.
Tensor as_column(const Tensor& vector) {
  TORCH_EXT_IF_NAMED(const at::NoNamesGuard unnamed;)
  return vector.unsqueeze(-1);
}

void check_same_dtype(const Tensor& a, const Tensor& b) {
  TORCH_CHECK(a.scalar_type() == b.scalar_type(),
              "expected both operands to have the same dtype, but got: ", a.scalar_type(),
              " != ", b.scalar_type());
}

void check_broadcasts(const Tensor& summand, const Tensor& result) {
  TORCH_CHECK(at::is_expandable_to(summand.sizes(), result.sizes()), "The input of shape ",
              summand.sizes(), " does not broadcast to the product's shape ", result.sizes());
}

void run_product(const auto& op, const Tensor& left, const Tensor& right) {
  check_same_dtype(left, right);
  multiply(op.output, left, right);
}

void run_sum(const Tensor& result, const Tensor& summand, const Tensor& left, const Tensor& right,
             const Scalar& beta, const Scalar& alpha) {
  check_same_dtype(left, right);
  check_same_dtype(summand, left);
  check_broadcasts(summand, result);
  multiply(result, left, right, summand, beta, alpha);
}

Tensor& addbmm_out(const Tensor& summand, const Tensor& left, const Tensor& right,
                   const Scalar& beta, const Scalar& alpha, Tensor& result) {
  TORCH_CHECK(left.dim() == 3, "batch1 must be a 3D tensor");
  TORCH_CHECK(right.dim() == 3, "batch2 must be a 3D tensor");
  TORCH_CHECK(left.size(0) == right.size(0),
              "batch1 and batch2 must have same number of batches, got ", left.size(0), " and ",
              right.size(0));
  TORCH_CHECK(left.size(2) == right.size(1), "Incompatible matrix sizes for bmm (", left.size(1),
              "x", left.size(2), " and ", right.size(1), "x", right.size(2), ")");
  check_same_dtype(result, left);
  const std::array sizes{left.size(1), right.size(2)};
  TORCH_CHECK(!summand.is_same(result) || result.sizes() == at::IntArrayRef(sizes),
              "self tensor does not match matmul output shape");
  at::native::resize_output(result, sizes);
  run_sum(result, summand, left, right, beta, alpha);
  return result;
}

Tensor dot_product(const Tensor& left, const Tensor& right) {
  TORCH_CHECK(left.dim() == 1 && right.dim() == 1, "1D tensors expected, but got ", left.dim(),
              "D and ", right.dim(), "D tensors");
  check_same_dtype(left, right);
  TORCH_CHECK(left.numel() == right.numel(), "inconsistent tensor size, expected tensor [",
              left.numel(), "] and src [", right.numel(), "] to have the same number of elements");
  TORCH_EXT_IF_NAMED(const at::NoNamesGuard unnamed;)
  const Tensor result = make_empty({}, left.options());
  multiply(result, left.unsqueeze(0), right.unsqueeze(1));
  return result;
}

Tensor& int_mm_out(const Tensor& left, const Tensor& right, Tensor& result) {
  TORCH_CHECK(left.dim() == 2 && right.dim() == 2 && left.size(1) == right.size(0),
              "_int_mm cannot multiply shapes ", left.sizes(), " and ", right.sizes());
  TORCH_CHECK(left.scalar_type() == at::kChar && right.scalar_type() == at::kChar &&
                  result.scalar_type() == at::kInt,
              "_int_mm takes int8 matrices and gives an int32 one");
  at::native::resize_output(result, {left.size(0), right.size(1)});
  multiply(result, left, right);
  return result;
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  using namespace at::meta;
  const auto product = [](auto& op, auto&... factors) { run_product(op, factors...); };
  const auto sum = [](auto& op, auto&... arguments) { run_sum(op.output, arguments...); };
  structured<structured_mm>(m, "mm", "mm.out", product);
  structured<structured_bmm>(m, "bmm", "bmm.out", product);
  structured<structured_addmm>(m, "addmm", "addmm.out", sum);
  structured<structured_baddbmm>(m, "baddbmm", "baddbmm.out", sum);
  structured<structured_addmv>(m, "addmv", "addmv.out",
                               [](auto& op, const Tensor& summand, const Tensor& matrix,
                                  const Tensor& vector, auto&... scalars) {
                                 run_sum(as_column(op.output), as_column(summand), matrix,
                                         as_column(vector), scalars...);
                               });
  structured<structured__addmm_activation>(
      m, "_addmm_activation", "_addmm_activation.out",
      [](auto& op, const Tensor& summand, const Tensor& left, const Tensor& right,
         const Scalar& beta, const Scalar& alpha, bool use_gelu) {
        run_sum(op.output, summand, left, right, beta, alpha);
        use_gelu ? at::gelu_(op.output) : at::relu_(op.output);
      });
  add_kernel(m, "addbmm.out", addbmm_out);
  add_kernel(m, "addbmm",
             [](const Tensor& summand, const Tensor& left, const Tensor& right, const Scalar& beta,
                const Scalar& alpha) -> Tensor {
               Tensor result = make_empty({0}, summand.options());
               return addbmm_out(summand, left, right, beta, alpha, result);
             });
  add_kernel(m, "addbmm_",
             [](Tensor& self, const Tensor& left, const Tensor& right, const Scalar& beta,
                const Scalar& alpha) -> Tensor& {
               return addbmm_out(self, left, right, beta, alpha, self);
             });
  add_kernel(m, "dot", dot_product);
  add_kernel(m, "vdot", [](const Tensor& left, const Tensor& right) {
    return dot_product(left.conj(), right);
  });
  add_kernel(m, "_int_mm.out", int_mm_out);
  add_kernel(m, "_int_mm", [](const Tensor& left, const Tensor& right) -> Tensor {
    Tensor result = make_empty({0}, left.options().dtype(at::kInt));
    return int_mm_out(left, right, result);
  });
}

}  // namespace
}  // namespace torch_ext::ops
