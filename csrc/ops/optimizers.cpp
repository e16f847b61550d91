// The fused optimizers, and the two operators of GradScaler.
#include <ATen/ATen.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/OpMathType.h>

#include <map>
#include <variant>

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/lists.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/register.h"
#include "csrc/ops/tensors.h"

namespace torch_ext::ops {
namespace {

using at::TensorList;
using kernels::Loop;
using kernels::Operand;

at::Tensor as_tensor(const at::Tensor& value) {
  return value;
}

at::Tensor as_tensor(double value) {
  return at::scalar_tensor(value, at::TensorOptions(at::kCPU).dtype(at::kDouble));
}

void check_single(const at::Tensor& tensor, const char* name,
                  std::optional<at::ScalarType> dtype = {}) {
  TORCH_CHECK(tensor.numel() == 1, name, " must be a 1-element tensor.");
  TORCH_CHECK(!dtype || tensor.scalar_type() == *dtype, name, " must be a ", *dtype, " tensor.");
}

// Runs the function over the loop that `loop_for` gives for each of the tensors.
void for_each_tensor_of(TensorList tensors, const char* function,
                        c10::function_ref<Loop(size_t)> loop_for) {
  // Doubles go first: where they must fall back, nothing may have changed yet.
  std::map<std::tuple<bool, at::ScalarType, at::DeviceIndex>, std::vector<Loop>> groups;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const at::ScalarType dtype = tensors[i].scalar_type();
    check_dtype(function, dtype, kFloats);
    at::assert_no_internal_overlap(tensors[i]);
    groups[{dtype != at::kDouble, dtype, tensors[i].device().index()}].push_back(loop_for(i));
  }
  for (auto& [key, loops] : groups) {
    kernels::elementwise_each({"optimizers", function}, std::get<1>(key), std::move(loops));
  }
}

// Halves are read and written as they are, and everything is computed wide.
Loop wide_loop(TensorList tensors, int outputs) {
  Loop loop = kernels::list_loop(tensors, outputs);
  const at::ScalarType wide = at::toOpMathType(tensors.front().scalar_type());
  for (Operand& operand : loop.operands) operand.see_as(wide);
  return loop;
}

// A number or a pair of them, as the function's T or real2, or a flag.
using Setting = std::variant<double, c10::complex<double>, bool>;

Operand constant_of(const Setting& setting, at::ScalarType wide) {
  if (const bool* flag = std::get_if<bool>(&setting)) return kernels::constant(*flag);
  if (const double* number = std::get_if<double>(&setting)) {
    return kernels::constant_at(number, at::kDouble, wide);
  }
  return kernels::constant_at(&std::get<c10::complex<double>>(setting), at::kComplexDouble,
                              c10::toComplexType(wide));
}

// The function takes a parameter, its states, its gradient, its count of steps if there is one, the
// learning rate, the flag of an overflow, the direction and the settings.
struct Step {
  const char* function;
  TensorList parameters;
  TensorList gradients;
  std::vector<TensorList> states;
  std::optional<TensorList> counts;
  at::Tensor learning_rate;
  bool maximize;
  std::vector<Setting> settings;

  void check() const {
    check_single(learning_rate, "lr");
    TORCH_CHECK(!counts || counts->size() == parameters.size(), "Expected a step for each tensor");
    for (const at::Tensor& count : counts.value_or(TensorList())) check_single(count, "step");
    std::vector<TensorList> lists = states;
    lists.push_back(gradients);
    for (const TensorList list : lists) {
      TORCH_CHECK(list.size() == parameters.size(),
                  "Tensor lists must have the same number of tensors, got ", parameters.size(),
                  " and ", list.size());
      for (size_t i = 0; i < list.size(); ++i) {
        check_dtype(function, list[i].scalar_type(), kFloats);
        TORCH_CHECK(
            list[i].sizes() == parameters[i].sizes() && list[i].device() == parameters[i].device(),
            "A parameter, its gradient and its states must have the same size and device");
      }
    }
  }

  void run(const OptionalTensor& scale, const OptionalTensor& found_inf) const {
    check();
    const at::Tensor overflow = is_given(found_inf) ? *found_inf : as_tensor(0);
    check_single(overflow, "found_inf");
    if (is_given(scale)) {
      check_single(*scale, "grad_scale");
      for_each_tensor_of(gradients, "unscale", [&](size_t i) {
        return wide_loop({gradients[i], gradients[i], *scale, overflow}, 1);
      });
    }
    for_each_tensor_of(parameters, function, [&](size_t i) { return loop_for(i, overflow); });
  }

  Loop loop_for(size_t i, const at::Tensor& overflow) const {
    c10::SmallVector<at::Tensor, kernels::kMaxOperands> tensors;
    for (int side = 0; side < 2; ++side) {  // As outputs, then as inputs.
      tensors.push_back(parameters[i]);
      for (const TensorList state : states) tensors.push_back(state[i]);
    }
    tensors.push_back(gradients[i]);
    if (counts) tensors.push_back((*counts)[i]);
    tensors.append({learning_rate, overflow});
    Loop loop = wide_loop(tensors, static_cast<int>(1 + states.size()));
    const at::ScalarType wide = loop.operands[0].seen_as;
    loop.operands.push_back(constant_of(maximize ? -1.0 : 1.0, wide));
    for (const Setting& setting : settings) loop.operands.push_back(constant_of(setting, wide));
    return loop;
  }
};

// `Rate` is a double or a tensor.
template <class Rate, bool kDecoupled>
void adam(TensorList parameters, TensorList gradients, TensorList means, TensorList squares,
          TensorList peaks, TensorList counts, Rate learning_rate, double beta1, double beta2,
          double decay, double epsilon, bool amsgrad, bool maximize, const OptionalTensor& scale,
          const OptionalTensor& found_inf) {
  Step step{
      amsgrad ? "amsgrad" : "adam",
      parameters,
      gradients,
      {means, squares},
      counts,
      as_tensor(learning_rate),
      maximize,
      {c10::complex<double>(1 - beta1, 1 - beta2),
       kDecoupled ? c10::complex<double>(0, decay) : c10::complex<double>(decay, 0), epsilon}};
  if (amsgrad) step.states.push_back(peaks);
  step.run(scale, found_inf);
}

template <class Rate>
void sgd(TensorList parameters, TensorList gradients, TensorList velocities, double decay,
         double momentum, Rate learning_rate, double dampening, bool nesterov, bool maximize,
         bool is_first_step, const OptionalTensor& scale, const OptionalTensor& found_inf) {
  Step step{"sgd", parameters, gradients, {}, {}, as_tensor(learning_rate), maximize, {decay}};
  if (momentum != 0) {
    step.function = "sgd_momentum";
    step.states = {velocities};
    step.settings = {decay, c10::complex<double>(momentum, 1 - dampening), is_first_step, nesterov};
  }
  step.run(scale, found_inf);
}

template <class Rate>
void adagrad(TensorList parameters, TensorList gradients, TensorList sums, TensorList counts,
             Rate learning_rate, double rate_decay, double decay, double epsilon, bool maximize,
             const OptionalTensor& scale, const OptionalTensor& found_inf) {
  Step{"adagrad", parameters,
       gradients, {sums},
       counts,    as_tensor(learning_rate),
       maximize,  {decay, rate_decay, epsilon}}
      .run(scale, found_inf);
}

template <class Rate>
void add_optimizers(torch::Library& library, const std::string& overload) {
  add_kernel(library, "_fused_adam_" + overload, adam<Rate, false>);
  add_kernel(library, "_fused_adamw_" + overload, adam<Rate, true>);
  add_kernel(library, "_fused_sgd_" + overload, sgd<Rate>);
  add_kernel(library, "_fused_adagrad_" + overload, adagrad<Rate>);
}

void check_and_unscale(TensorList gradients, at::Tensor& found_inf, const at::Tensor& inv_scale) {
  check_single(found_inf, "found_inf", at::kFloat);
  check_single(inv_scale, "inv_scale", at::kFloat);
  for_each_tensor_of(gradients, "check_and_unscale", [&](size_t i) {
    Loop loop = wide_loop({gradients[i], found_inf, gradients[i], inv_scale}, 2);
    loop.operands[1].role = kernels::Role::Side;
    return loop;
  });
}

at::Tensor& update_scale(at::Tensor& scale, at::Tensor& successes, const at::Tensor& found_inf,
                         double growth, double backoff, int64_t interval) {
  check_single(scale, "current_scale", at::kFloat);
  check_single(successes, "growth_tracker", at::kInt);
  check_single(found_inf, "found_inf", at::kFloat);
  Loop loop = kernels::list_loop({scale, successes, scale, successes, found_inf}, 2);
  loop.operands.append({constant_of(growth, at::kFloat), constant_of(backoff, at::kFloat),
                        kernels::constant(static_cast<int32_t>(interval))});
  kernels::elementwise({"optimizers", "update_scale"}, at::kFloat, std::move(loop));
  return scale;
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  add_optimizers<double>(m, "");
  add_optimizers<const at::Tensor&>(m, ".tensor_lr");
  add_kernel(m, "_amp_foreach_non_finite_check_and_unscale_", check_and_unscale);
  add_kernel(m, "_amp_update_scale_", update_scale);
}

}  // namespace
}  // namespace torch_ext::ops
