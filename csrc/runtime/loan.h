// Hands out a graph's outputs without copying them, and still never overwrites one.
#pragma once

#include <ATen/core/Tensor.h>

namespace torch_ext::runtime {

class Loan {
 public:
  // The tensors at the places in `given` get memory of their own at once, at each lend().
  Loan(std::vector<at::Tensor> originals, const std::vector<size_t>& given);

  // Tensors with the originals' memory, layouts and aliasing, but with storages of their own.
  std::vector<at::Tensor> lend();
  // Copies the storages that are still in use to new memory. The originals may change after that.
  void recall();

 private:
  struct Source {
    c10::Storage storage;
    bool is_given = false;
  };

  std::vector<at::Tensor> originals_;
  std::vector<Source> sources_;
  std::vector<size_t> source_of_;  // For each original.
  std::vector<c10::weak_intrusive_ptr<c10::StorageImpl>> lent_;
};

}  // namespace torch_ext::runtime
