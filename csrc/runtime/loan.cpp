#include "csrc/runtime/loan.h"

#include <ATen/detail/PrivateUse1HooksInterface.h>

#include "csrc/runtime/allocator.h"

namespace torch_ext::runtime {
namespace {

void drop_original(void* original) {
  delete static_cast<c10::Storage*>(original);
}

c10::Storage borrow(const c10::Storage& original) {
  return {c10::Storage::use_byte_size_t{}, original.nbytes(),
          c10::DataPtr(original.mutable_data(), new c10::Storage(original), drop_original,
                       original.device()),
          device_allocator(), /*resizable=*/true};
}

// All views of the storage follow it.
void move_out(const c10::Storage& borrower) {
  if (borrower.data_ptr().get_deleter() != drop_original) return;  // A resize has moved it.
  at::detail::getPrivateUse1Hooks().resizePrivateUse1Bytes(borrower, borrower.nbytes());
}

}  // namespace

Loan::Loan(std::vector<at::Tensor> originals, const std::vector<size_t>& given)
    : originals_(std::move(originals)) {
  std::unordered_map<const c10::StorageImpl*, size_t> places;
  for (const at::Tensor& original : originals_) {
    const auto [place, is_new] =
        places.try_emplace(original.storage().unsafeGetStorageImpl(), sources_.size());
    if (is_new) sources_.push_back({original.storage()});
    source_of_.push_back(place->second);
  }
  for (const size_t place : given) sources_[source_of_.at(place)].is_given = true;
}

std::vector<at::Tensor> Loan::lend() {
  std::vector<c10::Storage> storages;
  for (const auto& [original, is_given] : sources_) {
    const c10::Storage& borrower = storages.emplace_back(borrow(original));
    if (is_given) {
      move_out(borrower);
    } else {
      lent_.push_back(borrower.getWeakStorageImpl());
    }
  }
  std::vector<at::Tensor> tensors;
  for (size_t k = 0; k < originals_.size(); ++k) {
    const at::Tensor& original = originals_[k];
    const at::Tensor& tensor = tensors.emplace_back(at::detail::make_tensor<c10::TensorImpl>(
        c10::Storage(storages[source_of_[k]]), original.key_set(), original.dtype()));
    tensor.unsafeGetTensorImpl()->set_sizes_and_strides(original.sizes(), original.strides(),
                                                        original.storage_offset());
  }
  return tensors;
}

void Loan::recall() {
  for (; !lent_.empty(); lent_.pop_back()) {
    if (auto borrower = lent_.back().lock()) move_out(std::move(borrower));
  }
}

}  // namespace torch_ext::runtime
