// CPU twins of one call's tensors, and the way back for what the call wrote and returned.
#pragma once

#include <ATen/core/Tensor.h>

#include <unordered_map>
#include <vector>

namespace torch_ext::ops {

// A mirror has its original's strides, offset, lazy bits, names and aliasing, so a CPU kernel
// checks, computes and lays out exactly what it would for a CPU caller.
class Mirrors {
 public:
  explicit Mirrors(c10::Device device) : device_(device) {}

  at::Tensor to_cpu(const at::Tensor& tensor);

  // Gives `original` the shape, names and elements that its mirror has now.
  void write_back(const at::Tensor& original);

  // The original of a mirror, and a copy of any other tensor.
  at::Tensor to_device(const at::Tensor& tensor);

 private:
  struct Pair {
    at::Tensor original;
    at::Tensor mirror;
  };

  at::Tensor strided_to_cpu(const at::Tensor& tensor);
  const Pair* find(const at::Tensor& tensor, at::Tensor Pair::* side) const;

  c10::Device device_;
  std::vector<Pair> pairs_;
  std::unordered_map<const c10::StorageImpl*, c10::Storage> storages_;
};

}  // namespace torch_ext::ops
