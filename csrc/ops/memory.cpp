// Factories, views, resizing and set_: the operators that touch no element.
#include "csrc/ops/memory.h"

#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/Resize.h>
#include <ATen/native/ResizeCommon.h>
#include <ATen/native/TensorFactories.h>
#include <c10/core/DeviceGuard.h>

#include "csrc/ops/register.h"
#include "csrc/runtime/allocator.h"
#include "csrc/runtime/compat.h"
#include "csrc/runtime/device.h"

namespace torch_ext::ops {
namespace {

constexpr c10::DispatchKeySet kKeys(c10::DispatchKey::PrivateUse1);

at::TensorOptions options_of(std::optional<at::ScalarType> dtype, std::optional<at::Device> device,
                             std::optional<bool> pin_memory) {
  TORCH_CHECK(!pin_memory.value_or(false), "Only dense CPU tensors can be pinned");
  return at::TensorOptions().dtype(dtype).device(device.value_or(runtime::kDeviceType));
}

bool fills_new_memory() {
  return at::globalContext().deterministicAlgorithms() &&
         at::globalContext().deterministicFillUninitializedMemory();
}

at::Tensor as_users_expect(at::Tensor fresh) {
  if (fills_new_memory()) at::native::fill_empty_deterministic_(fresh);
  return fresh;
}

at::Tensor empty(at::IntArrayRef sizes, std::optional<at::ScalarType> dtype,
                 std::optional<at::Layout> /*layout*/, std::optional<at::Device> device,
                 std::optional<bool> pin_memory, std::optional<at::MemoryFormat> format) {
  return as_users_expect(
      make_empty(sizes, options_of(dtype, device, pin_memory).memory_format(format)));
}

at::Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides,
                         std::optional<at::ScalarType> dtype, std::optional<at::Layout> /*layout*/,
                         std::optional<at::Device> device, std::optional<bool> pin_memory) {
  return as_users_expect(make_empty(sizes, strides, options_of(dtype, device, pin_memory)));
}

// The storage grows first, so that a failure leaves the tensor as it was.
void reshape_in_place(const at::Tensor& self, at::IntArrayRef sizes, at::IntArrayRef strides,
                      int64_t offset) {
  at::detail::check_size_nonnegative(sizes);
  const bool dense = strides.data() == nullptr;
  const size_t bytes =
      dense ? at::detail::computeStorageNbytesContiguous(sizes, self.itemsize(), offset)
            : at::detail::computeStorageNbytes(sizes, strides, self.itemsize(), offset);
  if (c10::multiply_integers(sizes) != 0 && bytes > self.storage().nbytes()) {
    at::detail::getPrivateUse1Hooks().resizePrivateUse1Bytes(self.storage(), bytes);
  }
  c10::TensorImpl* impl = self.unsafeGetTensorImpl();
  impl->set_storage_offset(offset);
  dense ? impl->set_sizes_contiguous(sizes) : impl->set_sizes_and_strides(sizes, strides);
}

const at::Tensor& resize(const at::Tensor& self, at::IntArrayRef sizes,
                         std::optional<at::MemoryFormat> format) {
  TORCH_EXT_IF_NAMED(
      if (self.has_names()) return at::native::resize_named_tensor_(self, sizes, format);)
  TORCH_CHECK(format != at::MemoryFormat::Preserve, "Unsupported memory format", *format);
  const auto old_bytes = static_cast<int64_t>(self.storage().nbytes());
  if (self.sizes() != sizes) reshape_in_place(self, sizes, {}, self.storage_offset());
  if (format) self.unsafeGetTensorImpl()->empty_tensor_restride(*format);
  if (fills_new_memory()) at::native::fill_resize_deterministic_(self, old_bytes);
  return self;  // NOLINT(bugprone-return-const-ref-from-parameter): resize_'s schema demands it.
}

at::Tensor& set_storage(at::Tensor& self, at::Storage storage, int64_t offset,
                        at::IntArrayRef sizes, at::IntArrayRef strides) {
  at::native::checkSetStorage(self, std::move(storage), offset, sizes, strides);
  reshape_in_place(self, sizes, strides, offset);
  return self;
}

at::Tensor& set_nothing(at::Tensor& self) {
  return self.set_(make_empty({0}, self.options()));
}

// Module.to keeps a parameter's identity only if this holds, and tied weights depend on that.
bool can_shallow_copy(const at::Tensor& self, const at::Tensor& from) {
  const auto plain = [](const at::Tensor& tensor) {
    return (tensor.is_cpu() || tensor.is_privateuseone()) && tensor.layout() == at::kStrided &&
           !tensor.is_quantized() && !tensor.is_nested();
  };
  return (plain(self) && plain(from)) || at::native::_has_compatible_shallow_copy_type(self, from);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("empty.memory_format", TORCH_FN(empty));
  m.impl("empty_strided", TORCH_FN(empty_strided));
  m.impl("_efficientzerotensor", TORCH_FN(at::native::_efficientzerotensor));
  m.impl("resize_", TORCH_FN(resize));
  m.impl("set_", TORCH_FN(set_nothing));
  m.impl("set_.source_Storage_storage_offset", TORCH_FN(set_storage));
  m.impl("set_.source_Storage", TORCH_EXT_NATIVE(set_, set__source_Storage));
  m.impl("set_.source_Tensor", TORCH_FN(at::native::set_tensor_));
  m.impl("is_set_to", TORCH_FN(at::native::is_set_to));
  m.impl("as_strided", TORCH_FN(at::native::as_strided_tensorimpl));
  m.impl("view", TORCH_FN(at::native::view));
  m.impl("_reshape_alias", TORCH_FN(at::native::_reshape_alias));
  m.impl("unfold", TORCH_FN(at::native::unfold));
  m.impl("view_as_real", TORCH_FN(at::native::view_as_real));
  m.impl("view_as_complex", TORCH_FN(at::native::view_as_complex));
  m.impl("_has_compatible_shallow_copy_type", TORCH_FN(can_shallow_copy));
  m.impl("record_stream", [](at::Tensor& self, at::Stream stream) {
    runtime::device_allocator()->recordStream(self.storage().data_ptr(), stream);
  });
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, m) {
  m.impl("_has_compatible_shallow_copy_type", torch::CppFunction::makeFallthrough());
}

}  // namespace

at::Tensor make_empty(at::IntArrayRef sizes, at::TensorOptions options) {
  const c10::DeviceGuard guard(options.device());
  return at::detail::empty_generic(sizes, runtime::device_allocator(), kKeys,
                                   options.dtype().toScalarType(), options.memory_format_opt());
}

at::Tensor make_empty(at::IntArrayRef sizes, at::IntArrayRef strides, at::TensorOptions options) {
  const c10::DeviceGuard guard(options.device());
  return at::detail::empty_strided_generic(sizes, strides, runtime::device_allocator(), kKeys,
                                           options.dtype().toScalarType());
}

}  // namespace torch_ext::ops
