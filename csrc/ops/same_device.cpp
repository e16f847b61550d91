#include "csrc/ops/same_device.h"

#include <set>

#include "csrc/ops/arguments.h"
#include "csrc/runtime/device.h"

namespace torch_ext::ops {
namespace {

// What CUDA too takes from the CPU: scalars, the indices of `x[...]`, and a few named arguments.
bool may_be_on_cpu(const c10::Argument& formal, const c10::IValue& value,
                   const at::Tensor& tensor) {
  static const std::set<std::string> kNames = {"input_lengths", "target_lengths", "p",
                                               "cpu_nested_shape_example"};
  return !is_written(formal) &&
         (tensor.dim() == 0 || value.isOptionalTensorList() || kNames.contains(formal.name()));
}

}  // namespace

c10::Device common_device(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> arguments) {
  std::optional<c10::Device> common;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const c10::Argument& formal = schema.arguments()[i];
    for_each_tensor(arguments[i], [&](const at::Tensor& tensor) {
      if (tensor.is_cpu() && may_be_on_cpu(formal, arguments[i], tensor)) return;
      if (!common) common = tensor.device();
      TORCH_CHECK(tensor.device() == *common,
                  "Expected all tensors to be on the same device, but got ", formal.name(),
                  " is on ", tensor.device(), ", different from other tensors on ", *common,
                  " (when checking argument in method ", schema.name(), ")");
    });
  }
  for (const c10::IValue& argument : arguments) {
    if (argument.isDevice()) common = argument.toDevice();
  }
  return common && common->has_index()
             ? *common
             : c10::Device(runtime::kDeviceType, runtime::current_device());
}

void DeviceTally::add(const at::Tensor& tensor) {
  if (!tensor.defined() || (tensor.is_cpu() && tensor.dim() == 0)) return;
  if (!first_) first_ = tensor.device();
  is_mixed_ |= tensor.device() != *first_;
}

void DeviceTally::add(const std::optional<at::Tensor>& tensor) {
  if (tensor) add(*tensor);
}

}  // namespace torch_ext::ops
