// copy_ between any dtypes, layouts and sides.
#include "csrc/ops/copy.h"

#include <ATen/ATen.h>
#include <ATen/Dispatch_v2.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/Resize.h>
#include <torch/library.h>

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/transfer.h"

namespace torch_ext::ops {

namespace {

using kernels::Function;

// The bytes of the two can be copied as one block.
bool same_bytes(const at::Tensor& a, const at::Tensor& b) {
  if (a.scalar_type() != b.scalar_type() || a.sizes() != b.sizes() || a.is_conj() != b.is_conj() ||
      a.is_neg() != b.is_neg()) {
    return false;
  }
  return (a.is_contiguous() && b.is_contiguous()) ||
         (a.strides() == b.strides() && a.is_non_overlapping_and_dense());
}

// A dense tensor in the memory order of `model`, with no lazy conjugation or negation.
at::Tensor dense_like(const at::Tensor& model, at::Device device) {
  return at::empty_strided(model.sizes(),
                           model.is_non_overlapping_and_dense()
                               ? model.strides().vec()
                               : at::infer_dense_strides(model.sizes(), model.strides()),
                           model.options().device(device));
}

kernels::Loop copy_loop(const at::Tensor& to, const at::Tensor& from) {
  return kernels::loop_of(at::TensorIteratorConfig()
                              .add_output(to)
                              .add_const_input(from)
                              .resize_outputs(false)
                              .check_all_same_dtype(false)
                              .build());
}

void flip_signs(const at::Tensor& tensor, bool real, bool imaginary) {
  const at::ScalarType dtype = tensor.scalar_type();
  if (c10::isIntegralType(dtype, true)) {
    // The alias drops the lazy bit, which neg_ would otherwise resolve by calling us again.
    at::Tensor plain = tensor.alias();
    plain._set_neg(false);
    plain.neg_();
    return;
  }
  kernels::Loop loop = copy_loop(tensor, tensor);
  const c10::complex<double> signs(real ? -0.0 : 0.0, imaginary ? -0.0 : 0.0);
  loop.operands.push_back(kernels::constant_at(&signs, at::kComplexDouble, dtype));
  kernels::elementwise({"move", "flip_signs", Function::kMovesOnly}, dtype, std::move(loop));
}

// Only dense blocks cross the bus. The device casts, permutes and broadcasts.
void upload(const at::Tensor& to, const at::Tensor& from, bool blocking) {
  if (same_bytes(to, from)) return kernels::upload(to, from.const_data_ptr(), blocking);
  at::Tensor block = without_repeats(from);
  const at::Tensor arrived = dense_like(block, to.device());
  if (!same_bytes(arrived, block)) block = dense_like(block, at::kCPU).copy_(block);
  upload(arrived, block, blocking);
  copy_on_device(to, arrived);
}

void download(const at::Tensor& to, const at::Tensor& from, bool blocking) {
  if (same_bytes(to, from)) return kernels::download(to.mutable_data_ptr(), from, blocking);
  const at::Tensor block = dense_like(to, from.device());
  copy_on_device(block, from);
  if (same_bytes(to, block)) return download(to, block, blocking);
  const at::Tensor arrived = dense_like(block, at::kCPU);
  download(arrived, block, /*blocking=*/true);
  to.copy_(arrived);
}

at::Tensor copy_from(const at::Tensor& from, const at::Tensor& to, bool non_blocking) {
  at::assert_no_internal_overlap(to);
  TORCH_CHECK(at::is_expandable_to(from.sizes(), to.sizes()), "output with shape ", to.sizes(),
              " doesn't match the broadcast shape ", at::infer_size(from.sizes(), to.sizes()));
  if (to.numel() == 0) return to;
  if (to.device() == from.device()) {
    copy_on_device(to, from);
  } else if (from.is_cpu()) {
    upload(to, from, !non_blocking);
    if (!non_blocking) kernels::settle_uploads(to.device());
  } else if (to.is_cpu()) {
    download(to, from, !non_blocking);
  } else {
    to.copy_(from.cpu());
  }
  return to;
}

at::Scalar item(const at::Tensor& self) {
  TORCH_CHECK(self.numel() > 0, "_local_scalar_dense: Empty tensor not supported");
  return AT_DISPATCH_V2(self.scalar_type(), "_local_scalar_dense", AT_WRAP([&] {
                          scalar_t value{};
                          kernels::download_element(&value, self);
                          return at::Scalar(c10::load(&value));
                        }),
                        AT_EXPAND(AT_ALL_TYPES_AND_COMPLEX), AT_EXPAND(AT_FLOAT8_TYPES),
                        AT_EXPAND(AT_BAREBONES_UNSIGNED_TYPES), at::kBool, at::kHalf, at::kBFloat16,
                        at::kComplexHalf);
}

at::Tensor& narrow_copy_out(const at::Tensor& self, int64_t dim, int64_t start, int64_t length,
                            at::Tensor& out) {
  TORCH_CHECK(self.dtype() == out.dtype() && self.device() == out.device(),
              "narrow_copy: expected out to be ", self.dtype(), " on ", self.device(), ", but got ",
              out.dtype(), " on ", out.device());
  const at::Tensor part = self.narrow(dim, start, length);
  at::native::resize_output(out, part.sizes());
  return out.copy_(part);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("narrow_copy.out", TORCH_FN(narrow_copy_out));
  m.impl("_copy_from", TORCH_FN(copy_from));
  m.impl("_local_scalar_dense", TORCH_FN(item));
}

// _copy_from resolves lazy bits itself. Resolving them first would recurse.
TORCH_LIBRARY_IMPL(aten, Conjugate, m) {
  m.impl("_copy_from", torch::CppFunction::makeFallthrough());
}

TORCH_LIBRARY_IMPL(aten, Negative, m) {
  m.impl("_copy_from", torch::CppFunction::makeFallthrough());
}

}  // namespace

void copy_on_device(const at::Tensor& to, const at::Tensor& from) {
  kernels::copy(copy_loop(to, from));
  const bool negate = to.is_neg() != from.is_neg();
  const bool conjugate = to.is_complex() && to.is_conj() != from.is_conj();
  if (negate || conjugate) flip_signs(to, negate, negate != conjugate);
}

at::Tensor without_repeats(const at::Tensor& tensor) {
  c10::DimVector sizes(tensor.sizes());
  for (int64_t d = 0; d < tensor.dim(); ++d) sizes[d] = tensor.stride(d) == 0 ? 1 : sizes[d];
  return tensor.as_strided(sizes, tensor.strides());
}

}  // namespace torch_ext::ops
