// Tensors that may be absent, as operators take and give them.
#pragma once

#include <ATen/core/Tensor.h>

namespace torch_ext::ops {

using OptionalTensor = std::optional<at::Tensor>;
using TwoTensors = std::tuple<at::Tensor, at::Tensor>;
using ThreeTensors = std::tuple<at::Tensor, at::Tensor, at::Tensor>;

// The dispatcher passes None either as no tensor or as an undefined one.
inline bool is_given(const OptionalTensor& tensor) {
  return tensor && tensor->defined();
}

inline at::Tensor or_undefined(const OptionalTensor& tensor) {
  return tensor.value_or(at::Tensor());
}

inline OptionalTensor if_defined(const at::Tensor& tensor) {
  return tensor.defined() ? OptionalTensor(tensor) : std::nullopt;
}

// An undefined tensor passes.
inline void expect_dtype(const at::Tensor& tensor, at::ScalarType dtype) {
  TORCH_CHECK(!tensor.defined() || tensor.scalar_type() == dtype, "expected scalar type ", dtype,
              " but found ", tensor.scalar_type());
}

}  // namespace torch_ext::ops
