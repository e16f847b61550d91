// The rule that an operator's tensors share one device, and its exceptions.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/function_schema.h>
#include <ATen/core/ivalue.h>

namespace torch_ext::ops {

// The device on which a call runs. Throws if its tensors are on several.
c10::Device common_device(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> arguments);

// A quick look that spares nearly every call common_device(). It leaves out lists, which may mix
// devices in _foreach operators, and scalars on the CPU.
class DeviceTally {
 public:
  template <class Argument>
  void add(const Argument& /*argument*/) {}
  void add(const at::Tensor& tensor);
  void add(const std::optional<at::Tensor>& tensor);

  bool is_mixed() const { return is_mixed_; }

 private:
  std::optional<c10::Device> first_;
  bool is_mixed_ = false;
};

}  // namespace torch_ext::ops
