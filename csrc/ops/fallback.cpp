#include "csrc/ops/fallback.h"

#include <ATen/ATen.h>
#include <torch/library.h>

#include <atomic>
#include <mutex>
#include <set>
#include <span>

#include "csrc/ops/arguments.h"
#include "csrc/ops/mirrors.h"
#include "csrc/ops/same_device.h"
#include "csrc/runtime/device.h"
#include "csrc/runtime/generator.h"
#include "csrc/runtime/graph.h"

namespace torch_ext::ops {
namespace {

using c10::DispatchKey;
using Values = std::span<c10::IValue>;

std::mutex counts_mutex;
std::map<std::string, int64_t> counts;
std::atomic<bool> is_strict = false;

// Counts a trip through the CPU and warns of the first. Throws instead in strict mode.
void note_fallback(const std::string& name) {
  TORCH_CHECK_NOT_IMPLEMENTED(
      !is_strict, name,
      " has no shader for these arguments, and strict mode forbids the CPU fallback");
  std::unique_lock lock(counts_mutex);
  const bool first = ++counts[name] == 1;
  lock.unlock();
  if (first) {
    TORCH_WARN(name, " has no shader for these arguments and runs on the CPU, which is slow");
  }
}

// The device's generator decides the numbers, whether it is named or the default one.
at::Generator generator_on_cpu(const c10::IValue& argument, c10::Device device) {
  return runtime::cpu_generator_for(
      runtime::advance(argument.toOptional<at::Generator>(), device.index()));
}

bool returns_view(const c10::FunctionSchema& schema) {
  return std::ranges::any_of(schema.returns(), [](const c10::Argument& result) {
    return result.alias_info() && !result.alias_info()->isWrite();
  });
}

template <DispatchKey kCpuKey>
void run_on_mirrors(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::FunctionSchema& schema = op.schema();
  TORCH_CHECK_NOT_IMPLEMENTED(op.hasComputedKernelForDispatchKey(kCpuKey), op.operator_name(),
                              " has neither a shader nor a CPU kernel");
  TORCH_CHECK_NOT_IMPLEMENTED(!returns_view(schema), op.operator_name(),
                              " returns a view, which the CPU cannot make of device memory");
  const Values arguments = Values(*stack).last(schema.arguments().size());
  const c10::Device device = common_device(schema, torch::jit::last(*stack, arguments.size()));
  runtime::refuse_in_capture(device.index(), "The CPU fallback of " + schema.name());
  note_fallback(schema.name());
  RECORD_USER_SCOPE("CPU fallback");

  const at::AutoDispatchBelowADInplaceOrView below_autograd;
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  Mirrors mirrors(device);
  std::vector<at::Tensor> written;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const c10::Argument& formal = schema.arguments()[i];
    if (c10::GeneratorType::get()->isSubtypeOf(*formal.type())) {
      arguments[i] = generator_on_cpu(arguments[i], device);
    } else if (arguments[i].isDevice()) {
      arguments[i] = c10::Device(at::kCPU);
    } else {
      arguments[i] = map_tensors(arguments[i], [&](const at::Tensor& tensor) {
        if (is_written(formal)) written.push_back(tensor);
        return mirrors.to_cpu(tensor);
      });
    }
  }
  op.redispatchBoxed(c10::DispatchKeySet(kCpuKey), stack);
  for (const at::Tensor& tensor : written) mirrors.write_back(tensor);
  for (c10::IValue& result : Values(*stack).last(schema.returns().size())) {
    result = map_tensors(result, [&](const at::Tensor& made) { return mirrors.to_device(made); });
  }
}

// For kernels that only arrange a tensor's members, and reach elements through other operators.
template <DispatchKey kCpuKey>
void run_in_place(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  c10::OptionalDeviceGuard guard;
  const auto select = [&](c10::Device device) {
    if (device.is_privateuseone()) guard.reset_device(device);
  };
  for (const c10::IValue& argument : Values(*stack).last(op.schema().arguments().size())) {
    for_each_tensor(argument, [&](const at::Tensor& tensor) { select(tensor.device()); });
    if (argument.isDevice()) select(argument.toDevice());
  }
  op.redispatchBoxed(c10::DispatchKeySet(kCpuKey), stack);
}

bool only_arranges_members(const c10::FunctionSchema& schema) {
  // clang-format off
  static const std::set<std::string> kNames = {
      "_sparse_coo_tensor_with_dims", "_sparse_coo_tensor_with_dims_and_tensors", "empty",
      "empty_like", "clone", "copy_", "copy_sparse_to_sparse_", "_to_copy", "zero_", "resize_",
      "sparse_resize_", "sparse_resize_and_clear_", "resize_as_sparse_", "sparse_dim", "dense_dim",
      "_dimI", "_dimV", "_nnz", "is_coalesced", "_coalesced_", "is_pinned", "_pin_memory",
      "is_same_size", "_nested_tensor_size", "_nested_tensor_strides",
      "_nested_tensor_storage_offsets", "to_padded_tensor"};
  // clang-format on
  return returns_view(schema) || kNames.contains(schema.name().substr(std::size("aten::") - 1));
}

// A fallback for the whole key would not do: composite kernels, which assume strides, outrank it.
template <DispatchKey kCpuKey>
void adopt_cpu_kernels(torch::Library& library) {
  static const std::set<std::string> kOurs = {"aten::_native_multi_head_attention",
                                              "aten::_transformer_encoder_layer_fwd"};
  auto& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getRegistrationsForDispatchKey(kCpuKey)) {
    const auto op = dispatcher.findSchema(name);
    if (!op || name.getNamespace() != "aten" || kOurs.contains(name.name)) continue;
    library.impl(c10::toString(name).c_str(),
                 only_arranges_members(op->schema())
                     ? torch::CppFunction::makeFromBoxedFunction<run_in_place<kCpuKey>>()
                     : torch::CppFunction::makeFromBoxedFunction<run_on_mirrors<kCpuKey>>());
  }
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, m) {
  m.fallback(torch::CppFunction::makeFromBoxedFunction<run_on_cpu>());
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("_nested_view_from_buffer",
         torch::CppFunction::makeFromBoxedFunction<run_in_place<DispatchKey::CPU>>());
}

TORCH_LIBRARY_IMPL(aten, SparsePrivateUse1, m) {
  adopt_cpu_kernels<DispatchKey::SparseCPU>(m);
}

TORCH_LIBRARY_IMPL(aten, SparseCsrPrivateUse1, m) {
  adopt_cpu_kernels<DispatchKey::SparseCsrCPU>(m);
}

TORCH_LIBRARY_IMPL(aten, NestedTensorPrivateUse1, m) {
  adopt_cpu_kernels<DispatchKey::NestedTensorCPU>(m);
}

}  // namespace

void run_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  run_on_mirrors<DispatchKey::CPU>(op, stack);
}

std::map<std::string, int64_t> fallback_counts() {
  const std::scoped_lock lock(counts_mutex);
  return counts;
}

bool set_strict(bool strict) {
  return is_strict.exchange(strict);
}

}  // namespace torch_ext::ops
