// The derivatives of torch_ext::attention.
#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

#include "csrc/ops/attention.h"

namespace torch_ext::ops {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// Equal scores and the identity for values bring out which weights a seed keeps.
at::Tensor kept_weights(const at::Tensor& weights, const at::Tensor& seed, double dropout) {
  const at::Tensor zero = at::zeros({}, weights.options());
  std::vector<int64_t> sizes = weights.sizes().vec();
  const int64_t keys = std::exchange(sizes.back(), 1);
  const at::Tensor query = zero.expand(sizes);
  sizes.end()[-2] = keys;
  const at::Tensor key = zero.expand(sizes);
  sizes.back() = keys;
  const at::Tensor value = at::eye(keys, weights.options()).expand(sizes);
  return std::get<0>(attention(query, key, value, {}, seed, dropout, false, {})) * keys;
}

struct AttentionFunction : torch::autograd::Function<AttentionFunction> {
  static variable_list forward(AutogradContext* context, const at::Tensor& query,
                               const at::Tensor& key, const at::Tensor& value,
                               const OptionalTensor& mask, const OptionalTensor& seed,
                               double dropout, bool causal, std::optional<double> scale) {
    const at::AutoDispatchBelowADInplaceOrView below;
    const auto [out, statistics] = attention(query, key, value, mask, seed, dropout, causal, scale);
    context->save_for_backward({query, key, value, mask.value_or(at::Tensor()),
                                seed.value_or(at::Tensor()), out, statistics});
    context->saved_data["options"] = std::tuple(dropout, causal, scale);
    context->mark_non_differentiable({statistics});
    context->set_materialize_grads(false);
    return {out, statistics};
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    constexpr size_t kArguments = 8;
    variable_list results(kArguments);
    if (!gradients[0].defined()) return results;
    variable_list saved = context->get_saved_variables();
    const auto [dropout, causal, scale] =
        context->saved_data["options"].to<std::tuple<double, bool, std::optional<double>>>();
    std::array<bool, 4> wanted{};
    for (size_t k = 0; k < wanted.size(); ++k) {
      wanted[k] = saved[k].defined() && context->needs_input_grad(k);
    }
    if (!at::GradMode::is_enabled()) {
      std::tie(results[0], results[1], results[2], results[3]) = attention_backward(
          saved[0], saved[1], saved[2], if_defined(saved[3]), if_defined(saved[4]), dropout, causal,
          scale, saved[5], saved[6], gradients[0], wanted);
      return results;
    }

    // Gradients that may be differentiated again come from the whole matrix of weights. Aliases
    // keep apart the roles of a tensor that is passed twice.
    variable_list inputs;
    for (size_t k = 0; k < wanted.size(); ++k) {
      if (wanted[k]) inputs.push_back(saved[k] = saved[k].alias());
    }
    at::Tensor weights = attention_weights(saved[0], saved[1], if_defined(saved[3]), causal, scale);
    if (dropout > 0) weights = weights * kept_weights(weights, saved[4], dropout);
    const at::Tensor out = at::matmul(weights, with_heads_of(saved[0], saved[2]).type_as(weights));
    const variable_list found = torch::autograd::grad({out.type_as(saved[0])}, inputs,
                                                      {gradients[0]}, true, /*create_graph=*/true);
    for (size_t k = 0, next = 0; k < wanted.size(); ++k) {
      if (wanted[k]) results[k] = found[next++];
    }
    return results;
  }
};

std::tuple<at::Tensor, at::Tensor> recorded(const at::Tensor& query, const at::Tensor& key,
                                            const at::Tensor& value, const OptionalTensor& mask,
                                            const OptionalTensor& seed, double dropout, bool causal,
                                            std::optional<double> scale) {
  if (at::GradMode::is_enabled()) {
    const variable_list results =
        AttentionFunction::apply(query, key, value, mask, seed, dropout, causal, scale);
    return {results[0], results[1]};
  }
  const at::AutoDispatchBelowADInplaceOrView below;
  return attention(query, key, value, mask, seed, dropout, causal, scale);
}

TORCH_LIBRARY_IMPL(torch_ext, Autograd, m) {
  m.impl("attention", recorded);
}

}  // namespace
}  // namespace torch_ext::ops
