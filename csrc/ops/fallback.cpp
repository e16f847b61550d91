#include "csrc/ops/fallback.h"

#include <ATen/ATen.h>
#include <ATen/native/CPUFallback.h>
#include <torch/library.h>

#include <atomic>
#include <mutex>
#include <span>

#include "csrc/runtime/compat.h"
#include "csrc/runtime/device.h"
#include "csrc/runtime/generator.h"

namespace torch_ext::ops {
namespace {

using Arguments = std::span<c10::IValue>;

std::mutex counts_mutex;
std::map<std::string, int64_t> counts;
std::atomic<bool> is_strict = false;

c10::Device device_among(Arguments arguments) {
  for (const c10::IValue& argument : arguments) {
    if (argument.isDevice() && argument.toDevice().is_privateuseone()) return argument.toDevice();
    if (argument.isTensor() && argument.toTensor().defined() &&
        argument.toTensor().is_privateuseone()) {
      return argument.toTensor().device();
    }
  }
  return runtime::kDeviceType;
}

// The device's generator decides the numbers, whether it is named or the default one.
void move_generators(const c10::FunctionSchema& schema, Arguments arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (schema.arguments()[i].name() != "generator") continue;
    const at::Generator generator =
        arguments[i].isGenerator() ? arguments[i].toGenerator()
                                   : runtime::default_generator(device_among(arguments).index());
    TORCH_CHECK(generator.device().is_privateuseone(), "Expected a '", runtime::kDeviceType,
                "' device type for generator but found '", generator.device().type(), "'");
    arguments[i] = runtime::advance_onto_cpu(generator);
  }
}

// Batch norm updates its running statistics although its schema does not say so. Gives each with
// the CPU copy that takes its place.
std::vector<std::pair<at::Tensor, at::Tensor>> move_statistics(const c10::FunctionSchema& schema,
                                                               Arguments arguments) {
  std::vector<std::pair<at::Tensor, at::Tensor>> moved;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const c10::Argument& formal = schema.arguments()[i];
    if (!formal.name().starts_with("running_") || formal.alias_info() != nullptr ||
        !arguments[i].isTensor() || !arguments[i].toTensor().defined()) {
      continue;
    }
    moved.emplace_back(arguments[i].toTensor(), arguments[i].toTensor().cpu());
    arguments[i] = moved.back().second;
  }
  return moved;
}

template <class Value>
Value on_cpu(const Value& value) {
  if constexpr (std::is_same_v<Value, std::optional<at::Tensor>>) {
    return value && value->defined() ? value->cpu() : value;
  } else {
    return value.cpu();
  }
}

// The CPU has no kernels under these names, so the general fallback cannot serve them.
at::Tensor convolution(const at::Tensor& input, const at::Tensor& weight,
                       const std::optional<at::Tensor>& bias, at::IntArrayRef stride,
                       at::IntArrayRef padding, at::IntArrayRef dilation, bool transposed,
                       at::IntArrayRef output_padding, int64_t groups) {
  note_fallback("aten::convolution");
  return at::convolution(input.cpu(), weight.cpu(), on_cpu(bias), stride, padding, dilation,
                         transposed, output_padding, groups)
      .to(input.device());
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> convolution_backward(
    const at::Tensor& gradient, const at::Tensor& input, const at::Tensor& weight,
    at::IntArrayRef stride, at::IntArrayRef padding, at::IntArrayRef dilation, bool transposed,
    at::IntArrayRef output_padding, int64_t groups, std::array<bool, 3> wanted) {
  note_fallback("aten::convolution_backward");
  const auto back = [&](const at::Tensor& result) {
    return result.defined() ? result.to(input.device()) : result;
  };
  const auto [of_input, of_weight, of_bias] = at::convolution_backward(
      gradient.cpu(), input.cpu(), weight.cpu(), at::IntArrayRef{gradient.size(1)}, stride, padding,
      dilation, transposed, output_padding, groups, wanted);
  return {back(of_input), back(of_weight), back(of_bias)};
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, m) {
  m.fallback(torch::CppFunction::makeFromBoxedFunction<run_on_cpu>());
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("convolution_overrideable", convolution);
  m.impl("convolution_backward_overrideable", convolution_backward);
}

// ATen's fallback moves tensors with these two, which would otherwise refuse names.
TORCH_EXT_IF_NAMED(TORCH_LIBRARY_IMPL(aten, Named, m) {
  m.impl("_to_cpu", torch::CppFunction::makeFallthrough());
  m.impl("_copy_from_and_resize", torch::CppFunction::makeFallthrough());
})

}  // namespace

void note_fallback(const std::string& name) {
  TORCH_CHECK_NOT_IMPLEMENTED(
      !is_strict, name,
      " has no shader for these arguments, and strict mode forbids the CPU fallback");
  std::unique_lock lock(counts_mutex);
  const bool first = ++counts[name] == 1;
  lock.unlock();
  if (first)
    TORCH_WARN(name, " has no shader for these arguments and runs on the CPU, which is slow");
}

void run_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::FunctionSchema& schema = op.schema();
  note_fallback(schema.name());
  const Arguments arguments = Arguments(*stack).last(schema.arguments().size());
  move_generators(schema, arguments);
  const auto statistics = move_statistics(schema, arguments);
  at::native::cpu_fallback(op, stack);
  for (const auto& [original, copy] : statistics) original.copy_(copy);
}

std::map<std::string, int64_t> fallback_counts() {
  const std::scoped_lock lock(counts_mutex);
  return counts;
}

bool set_strict(bool strict) {
  return is_strict.exchange(strict);
}

}  // namespace torch_ext::ops
