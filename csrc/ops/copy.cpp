// copy_ between any dtypes, layouts and sides, and the operators that only move elements.
#include "csrc/ops/copy.h"

#include <ATen/ATen.h>
#include <ATen/Dispatch_v2.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/Fill.h>
#include <ATen/native/IndexKernel.h>
#include <ATen/native/Resize.h>

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/join.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/memory.h"
#include "csrc/ops/structured.h"
#include "csrc/runtime/device.h"
#include "csrc/runtime/pinned.h"
#include "csrc/vulkan/stream.h"
#include "csrc/vulkan/trace.h"
#include "csrc/vulkan/transfer.h"

namespace torch_ext::ops {

at::Tensor without_repeats(const at::Tensor& tensor) {
  c10::DimVector sizes(tensor.sizes());
  for (int64_t d = 0; d < tensor.dim(); ++d) sizes[d] = tensor.stride(d) == 0 ? 1 : sizes[d];
  return tensor.as_strided(sizes, tensor.strides());
}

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

void copy_on_device(const at::Tensor& to, const at::Tensor& from) {
  kernels::copy(copy_loop(to, from));
  const bool negate = to.is_neg() != from.is_neg();
  const bool conjugate = to.is_complex() && to.is_conj() != from.is_conj();
  if (negate || conjugate) flip_signs(to, negate, negate != conjugate);
}

// The device copies pinned memory itself, in stream order, so the host need not wait for it.
bool copy_pinned(vulkan::Work work, const at::Tensor& on_device, const void* host, bool blocking) {
  vulkan::Device& device = runtime::device_at(on_device.device().index());
  if (device.stream().recording() && runtime::is_pinned(host)) {
    device.stream().refuse_if_diverted("A copy to or from pinned memory");
  }
  const auto pinned = runtime::pinned_address(device, host);
  if (!pinned) return false;
  vulkan::Stream& stream = device.stream();
  const vulkan::Ticket ticket =
      work == vulkan::Work::Upload
          ? stream.copy(work, runtime::address_of(on_device.mutable_data_ptr()), *pinned,
                        on_device.nbytes())
          : stream.copy(work, *pinned, runtime::address_of(on_device.const_data_ptr()),
                        on_device.nbytes());
  if (blocking) stream.wait(ticket);
  return true;
}

// Only dense blocks cross the bus. The device casts, permutes and broadcasts.
void upload(const at::Tensor& to, const at::Tensor& from, bool blocking) {
  if (same_bytes(to, from)) {
    if (copy_pinned(vulkan::Work::Upload, to, from.const_data_ptr(), blocking)) return;
    return vulkan::upload(runtime::device_at(to.device().index()),
                          runtime::address_of(to.mutable_data_ptr()), from.const_data_ptr(),
                          to.nbytes());
  }
  at::Tensor block = without_repeats(from);
  const at::Tensor arrived = dense_like(block, to.device());
  if (!same_bytes(arrived, block)) block = dense_like(block, at::kCPU).copy_(block);
  upload(arrived, block, blocking);
  copy_on_device(to, arrived);
}

void download(const at::Tensor& to, const at::Tensor& from, bool blocking) {
  if (same_bytes(to, from)) {
    if (copy_pinned(vulkan::Work::Download, from, to.mutable_data_ptr(), blocking)) return;
    return vulkan::download(runtime::device_at(from.device().index()), to.mutable_data_ptr(),
                            runtime::address_of(from.const_data_ptr()), to.nbytes());
  }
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
    if (!non_blocking) vulkan::settle_upload(runtime::device_at(to.device().index()));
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
                          vulkan::download(runtime::device_at(self.device().index()), &value,
                                           runtime::address_of(self.const_data_ptr()),
                                           sizeof(value));
                          return at::Scalar(c10::load(&value));
                        }),
                        AT_EXPAND(AT_ALL_TYPES_AND_COMPLEX), AT_EXPAND(AT_FLOAT8_TYPES),
                        AT_EXPAND(AT_BAREBONES_UNSIGNED_TYPES), at::kBool, at::kHalf, at::kBFloat16,
                        at::kComplexHalf);
}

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

// ATen's front end has given the output negative strides. The engine wants them on the input.
void flip(at::TensorIterator& iter, bool /*quantized*/) {
  kernels::Loop loop = kernels::loop_of(iter);
  loop.operands.pop_back();  // A dummy that kept the flipped dimensions from merging.
  for (int d = 0; d < loop.rank(); ++d) {
    if (loop.operands[0].strides[d] >= 0) continue;
    const int64_t size = loop.sizes[d];
    loop.narrow(d, size - 1, size);
    for (kernels::Operand& operand : loop.operands) operand.strides[d] *= -1;
  }
  kernels::copy(std::move(loop));
}

void cat(const at::Tensor& result, const at::ITensorListRef& tensors, int64_t dim) {
  for (const at::Tensor& tensor : tensors) {
    TORCH_CHECK(tensor.device() == result.device(),
                "Expected all tensors to be on the same device, but found ", result.device(),
                " and ", tensor.device(), " in cat");
  }
  if (result.numel() == 0) return;
  TORCH_EXT_IF_NAMED(const at::NoNamesGuard no_names;)
  dim = at::maybe_wrap_dim(dim, result.dim());
  std::vector<kernels::Placed> placed;
  int64_t start = 0;
  for (const at::Tensor& tensor : tensors) {
    if (tensor.numel() == 0) continue;
    placed.push_back({&tensor, std::exchange(start, start + tensor.size(dim))});
  }
  for (const auto& [part, first] : kernels::join_small(result, dim, placed)) {
    copy_on_device(result.narrow(dim, first, part->size(dim)), *part);
  }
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
  m.impl("zero_", TORCH_FN(zero));
  m.impl("fill_.Scalar", TORCH_EXT_NATIVE(fill_, fill__Scalar));
  m.impl("fill_.Tensor", TORCH_EXT_NATIVE(fill_, fill__Tensor));
  m.impl("flip", TORCH_FN(at::native::flip));
  structured<at::meta::structured_cat>(
      m, "cat", "cat.out",
      [](auto& op, const auto& tensors, int64_t dim) { cat(op.output, tensors, dim); });
}

// _copy_from resolves lazy bits itself. Resolving them first would recurse.
TORCH_LIBRARY_IMPL(aten, Conjugate, m) {
  m.impl("_copy_from", torch::CppFunction::makeFallthrough());
}

TORCH_LIBRARY_IMPL(aten, Negative, m) {
  m.impl("_copy_from", torch::CppFunction::makeFallthrough());
}

}  // namespace
}  // namespace torch_ext::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(fill_stub, &torch_ext::ops::fill)
REGISTER_PRIVATEUSE1_DISPATCH(flip_stub, &torch_ext::ops::flip)
}  // namespace at::native
