#include "csrc/ops/mirrors.h"

#include <ATen/ATen.h>
#include <ATen/NestedTensorImpl.h>
#include <ATen/SparseCsrTensorUtils.h>
#include <ATen/native/SparseTensorUtils.h>
#include <c10/core/CPUAllocator.h>

#include "csrc/ops/copy.h"
#include "csrc/ops/memory.h"
#include "csrc/runtime/compat.h"

namespace torch_ext::ops {
namespace {

using at::native::get_nested_tensor_impl;
using at::sparse::get_sparse_impl;
using at::sparse_csr::get_sparse_csr_impl;

bool is_plain(const at::Tensor& tensor) {
  return tensor.layout() == at::kStrided && !tensor.is_nested();
}

void copy_elements(const at::Tensor& to, const at::Tensor& from) {
  TORCH_EXT_IF_NAMED(const at::NoNamesGuard no_names;)
  if (from.numel() != 0) without_repeats(to).copy_(without_repeats(from));
}

void copy_names([[maybe_unused]] const at::Tensor& to, [[maybe_unused]] const at::Tensor& from) {
  TORCH_EXT_IF_NAMED(if (to.has_names() || from.has_names())
                         at::internal_set_names_inplace(to, from.opt_names());)
}

// `blank` has the sizes and strides of `model`.
at::Tensor filled_from(at::Tensor blank, const at::Tensor& model) {
  blank._set_conj(model.is_conj());
  blank._set_neg(model.is_neg());
  copy_elements(blank, model);
  copy_names(blank, model);
  return blank;
}

// Gives `to` the shape of the sparse tensor `from`, and its indices and values after `move`.
template <class Move>
void assign_sparse(const at::Tensor& to, const at::Tensor& from, Move move) {
  if (from.is_sparse()) {
    const auto* source = get_sparse_impl(from);
    auto* target = get_sparse_impl(to);
    target->raw_resize_(source->sparse_dim(), source->dense_dim(), from.sizes());
    target->set_indices_and_values_unsafe(move(source->indices()), move(source->values()));
    target->set_coalesced(source->coalesced());
  } else {
    const auto* source = get_sparse_csr_impl(from);
    get_sparse_csr_impl(to)->set_member_tensors(move(source->compressed_indices()),
                                                move(source->plain_indices()),
                                                move(source->values()), from.sizes());
  }
}

// A sparse or nested tensor like `model`, whose strided members `move` has taken to `device`.
template <class Move>
at::Tensor reassemble(const at::Tensor& model, c10::Device device, Move move) {
  if (model.is_nested()) {
    const auto* impl = get_nested_tensor_impl(model);
    return at::detail::make_tensor<at::native::NestedTensorImpl>(
        move(impl->get_unsafe_storage_as_tensor()), impl->get_nested_sizes(),
        impl->get_nested_strides(), impl->get_storage_offsets());
  }
  const c10::DispatchKeySet keys(
      c10::computeDispatchKey(model.scalar_type(), model.layout(), device));
  const c10::DeviceGuard guard(device);
  const at::Tensor result = model.is_sparse()
                                ? at::detail::make_tensor<at::SparseTensorImpl>(keys, model.dtype())
                                : at::detail::make_tensor<at::SparseCsrTensorImpl>(
                                      keys, device, model.layout(), model.dtype());
  assign_sparse(result, model, move);
  return result;
}

}  // namespace

const Mirrors::Pair* Mirrors::find(const at::Tensor& tensor, at::Tensor Pair::* side) const {
  const auto found =
      std::ranges::find_if(pairs_, [&](const Pair& pair) { return (pair.*side).is_same(tensor); });
  return found == pairs_.end() ? nullptr : &*found;
}

at::Tensor Mirrors::strided_to_cpu(const at::Tensor& tensor) {
  if (tensor._is_zerotensor()) {
    return at::_efficientzerotensor(tensor.sizes(), tensor.options().device(at::kCPU));
  }
  // Only the elements in view are copied, and pages that nothing touches cost no memory.
  c10::Storage storage =
      storages_
          .try_emplace(tensor.storage().unsafeGetStorageImpl(), c10::Storage::use_byte_size_t{},
                       tensor.storage().nbytes(), c10::GetCPUAllocator(), /*resizable=*/true)
          .first->second;
  const at::Tensor blank = at::detail::make_tensor<c10::TensorImpl>(
      std::move(storage), c10::DispatchKeySet(c10::DispatchKey::CPU), tensor.dtype());
  blank.unsafeGetTensorImpl()->set_sizes_and_strides(tensor.sizes(), tensor.strides(),
                                                     tensor.storage_offset());
  return filled_from(blank, tensor);
}

at::Tensor Mirrors::to_cpu(const at::Tensor& tensor) {
  if (!tensor.defined() || tensor.is_cpu()) return tensor;
  if (const Pair* known = find(tensor, &Pair::original)) return known->mirror;
  const at::Tensor mirror =
      is_plain(tensor)
          ? strided_to_cpu(tensor)
          : reassemble(tensor, at::kCPU, [&](const at::Tensor& member) { return to_cpu(member); });
  // Some kernels save extra results for the backward pass only if they see this.
  if (tensor.requires_grad()) mirror.set_requires_grad(true);
  pairs_.push_back({tensor, mirror});
  return mirror;
}

void Mirrors::write_back(const at::Tensor& original) {
  const at::Tensor mirror = to_cpu(original);
  if (mirror.is_same(original)) return;
  if (original.is_nested()) {
    copy_elements(get_nested_tensor_impl(original)->get_unsafe_storage_as_tensor(),
                  get_nested_tensor_impl(mirror)->get_unsafe_storage_as_tensor());
  } else if (!is_plain(original)) {
    // A member that the kernel kept stays the same tensor, so views of it see the change.
    assign_sparse(original, mirror, [&](const at::Tensor& member) {
      if (const Pair* kept = find(member, &Pair::mirror)) write_back(kept->original);
      return to_device(member);
    });
  } else {
    if (original.sizes() != mirror.sizes() || original.strides() != mirror.strides()) {
      TORCH_EXT_IF_NAMED(const at::NoNamesGuard no_names;)
      original.set_(original.storage(), original.storage_offset(), mirror.sizes(),
                    mirror.strides());
    }
    copy_elements(original, mirror);
    copy_names(original, mirror);
  }
}

at::Tensor Mirrors::to_device(const at::Tensor& tensor) {
  if (!tensor.defined()) return tensor;
  if (const Pair* known = find(tensor, &Pair::mirror)) return known->original;
  TORCH_CHECK_NOT_IMPLEMENTED(!tensor.is_quantized() && !tensor.is_mkldnn(), "A ",
                              tensor.toString(), " tensor cannot live on ", device_);
  if (!is_plain(tensor)) {
    return reassemble(tensor, device_, [&](const at::Tensor& member) { return to_device(member); });
  }
  return filled_from(make_empty(tensor.sizes(), tensor.strides(), tensor.options().device(device_)),
                     tensor);
}

}  // namespace torch_ext::ops
