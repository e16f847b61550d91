#include "csrc/ops/arguments.h"

namespace torch_ext::ops {

c10::IValue map_tensors(const c10::IValue& value,
                        c10::function_ref<at::Tensor(const at::Tensor&)> replace) {
  if (value.isTensor()) return replace(value.toTensor());
  if (!value.isList()) return value;
  c10::impl::GenericList list(value.toList().elementType());
  for (const c10::IValue& item : value.toListRef()) list.push_back(map_tensors(item, replace));
  return list;
}

void for_each_tensor(const c10::IValue& value, c10::function_ref<void(const at::Tensor&)> visit) {
  map_tensors(value, [&](const at::Tensor& tensor) {
    if (tensor.defined()) visit(tensor);
    return tensor;
  });
}

// Batch norm updates its running statistics although its schema does not say so.
bool is_written(const c10::Argument& formal) {
  return formal.alias_info() ? formal.alias_info()->isWrite()
                             : formal.name().starts_with("running_");
}

}  // namespace torch_ext::ops
