#include "csrc/runtime/scopes.h"

#include <ATen/core/Tensor.h>
#include <ATen/record_function.h>

#include <mutex>

namespace torch_ext::runtime {
namespace {

struct Registry {
  std::mutex mutex;
  std::vector<std::shared_ptr<Scope>> open;  // Of all threads, oldest first.
  int watches = 0;
  at::CallbackHandle callback = at::INVALID_CALLBACK_HANDLE;
};

Registry& registry = *new Registry;

// On autograd's threads: the thread that ran the forward pass, whose ranges enclose the backward.
thread_local uint64_t forward_thread = 0;

struct Context final : at::ObserverContext {
  std::shared_ptr<Scope> scope = std::make_shared<Scope>();
};

std::string describe(const at::Tensor& tensor) {
  const auto dtype = c10::getDtypeNames(tensor.scalar_type()).first;
  return tensor.is_nested() ? c10::str("nested ", dtype) : c10::str(dtype, tensor.sym_sizes());
}

std::string describe_tensors(c10::ArrayRef<const c10::IValue> inputs) {
  std::vector<std::string> parts;
  for (const c10::IValue& input : inputs) {
    if (input.isTensor() && input.toTensor().defined()) {
      parts.push_back(describe(input.toTensor()));
    } else if (input.isTensorList() && !input.toListRef().empty()) {
      constexpr size_t kShown = 4;
      const auto list = input.toListRef();
      const size_t shown = std::min(list.size(), kShown);
      parts.push_back(
          c10::str("[", describe_tensors(c10::ArrayRef<const c10::IValue>(list.data(), shown)),
                   shown < list.size() ? c10::str(", ", list.size() - shown, " more") : "", "]"));
    }
  }
  return c10::Join(", ", parts);
}

std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction& function) {
  // The backward function itself follows, under the same name.
  if (std::string_view(function.name()).starts_with("autograd::engine::evaluate")) return nullptr;
  if (function.scope() == at::RecordScope::BACKWARD_FUNCTION) {
    forward_thread = function.forwardThreadId();
  }
  auto context = std::make_unique<Context>();
  Scope& scope = *context->scope;
  const std::string tensors = describe_tensors(function.inputs());
  scope.name = function.name();
  scope.text = tensors.empty() ? scope.name : c10::str(scope.name, "(", tensors, ")");
  scope.is_operator = function.operator_name().has_value();
  scope.thread = at::RecordFunction::currentThreadId();
  scope.start = vulkan::host_time();
  const std::scoped_lock lock(registry.mutex);
  registry.open.push_back(context->scope);
  return context;
}

// A user's range may end out of order, or on another thread.
void leave(const at::RecordFunction& /*function*/, at::ObserverContext* context) {
  if (context == nullptr) return;
  const auto& scope = static_cast<Context*>(context)->scope;
  scope->end = vulkan::host_time();
  const std::scoped_lock lock(registry.mutex);
  std::erase(registry.open, scope);
}

vulkan::Cause current_cause() {
  vulkan::Cause cause{.tag = thread_tags().empty() ? 0 : thread_tags().back()};
  const uint64_t thread = at::RecordFunction::currentThreadId();
  const std::scoped_lock lock(registry.mutex);
  for (const auto& scope : registry.open) {
    if (scope->thread == thread || (scope->thread == forward_thread && !scope->is_operator)) {
      cause.labels.push_back(scope);
    }
  }
  return cause;
}

const bool registered = (vulkan::set_cause_source(current_cause), true);

}  // namespace

void watch_scopes(bool watch) {
  const std::scoped_lock lock(registry.mutex);
  if (watch && registry.watches++ == 0) {
    registry.callback =
        at::addGlobalCallback(at::RecordFunctionCallback(enter, leave).needsInputs(true));
  } else if (!watch && --registry.watches == 0) {
    at::removeCallback(registry.callback);
  }
}

std::vector<uint64_t>& thread_tags() {
  thread_local std::vector<uint64_t> tags;
  return tags;
}

}  // namespace torch_ext::runtime
