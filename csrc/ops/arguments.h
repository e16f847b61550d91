// Reaches the tensors among an operator's boxed arguments.
#pragma once

#include <ATen/core/function_schema.h>
#include <ATen/core/ivalue.h>
#include <c10/util/FunctionRef.h>

namespace torch_ext::ops {

// `value` with each tensor in it replaced. A list is copied, as the caller may still hold it.
c10::IValue map_tensors(const c10::IValue& value,
                        c10::function_ref<at::Tensor(const at::Tensor&)> replace);

void for_each_tensor(const c10::IValue& value, c10::function_ref<void(const at::Tensor&)> visit);

bool is_written(const c10::Argument& formal);

}  // namespace torch_ext::ops
