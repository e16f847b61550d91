// scaled_dot_product_attention: chooses between torch_ext::attention and ATen's plain formula.
#include <ATen/ATen.h>
#include <ATen/NativeFunctions.h>
#include <c10/core/impl/TorchDispatchModeTLS.h>
#include <torch/library.h>

#include "csrc/ops/attention.h"
#include "csrc/ops/dtypes.h"
#include "csrc/runtime/device.h"

namespace torch_ext::ops {
namespace {

// To torch.nn.attention.sdpa_kernel, our kernel is each of the fused ones.
bool prefers_fused() {
  at::Context& context = at::globalContext();
  // In the order of at::SDPBackend.
  const std::array enabled{context.userEnabledMathSDP(), context.userEnabledFlashSDP(),
                           context.userEnabledMemEfficientSDP(), context.userEnabledCuDNNSDP(),
                           context.userEnabledOverrideableSDP()};
  for (const at::SDPBackend backend : context.sDPPriorityOrder()) {
    if (enabled.at(static_cast<size_t>(backend))) return backend != at::SDPBackend::math;
  }
  TORCH_CHECK(false, "No viable backend for scaled_dot_product_attention was found.");
}

// Forward derivatives, torch.func and tensor subclasses have rules for ATen's operators only. The
// subclasses that torch.compile traces with need none.
bool needs_plain_operators(const at::Tensor& tensor) {
  using namespace c10::impl;
  return tensor._fw_grad(0).defined() || tensor.is_nested() ||
         tls_is_dispatch_key_included(c10::DispatchKey::FuncTorchDynamicLayerBackMode) ||
         (tensor.key_set().has(c10::DispatchKey::Python) &&
          !TorchDispatchModeTLS::get_mode(TorchDispatchModeKey::FAKE));
}

bool is_fusable(const at::Tensor& input) {
  return input.is_privateuseone() && !needs_plain_operators(input) && input.dim() >= 2 &&
         is_among(input.scalar_type(), kFloats) &&
         !TORCH_GUARD_OR_FALSE(input.sym_numel().sym_eq(0)) &&
         (input.scalar_type() != at::kDouble ||
          runtime::device_at(input.device().index()).capabilities().float64);
}

// Views the inputs with one batch, and the key and the value with one number of heads.
void broadcast(at::Tensor& query, at::Tensor& key, at::Tensor& value, bool grouped) {
  const auto heads = [&](const at::Tensor& input) {
    return grouped || input.dim() > 2 ? input.sym_size(-3) : 1;
  };
  if (grouped && heads(key) != heads(value)) {
    for (at::Tensor* shared : {&key, &value}) *shared = with_heads_of(query, *shared);
  }
  const c10::SymInt shared_heads = heads(key) == 1 ? heads(value) : heads(key);
  const c10::SymInt own_heads = grouped || shared_heads == 1 ? heads(query) : shared_heads;

  c10::SymDimVector batch;
  for (const at::Tensor* input : {&query, &key, &value}) {
    const auto count = static_cast<size_t>(std::max<int64_t>(input->dim() - 3, 0));
    batch = at::infer_size_symdimvector(batch, input->sym_sizes().slice(0, count));
  }
  for (at::Tensor* input : {&query, &key, &value}) {
    c10::SymDimVector sizes = batch;
    sizes.append(
        {input == &query ? own_heads : shared_heads, input->sym_size(-2), input->sym_size(-1)});
    if (input->sym_sizes() != c10::SymIntArrayRef(sizes)) *input = input->expand_symint(sizes);
  }
}

at::Tensor scaled_dot_product(const at::Tensor& query, const at::Tensor& key,
                              const at::Tensor& value, const OptionalTensor& mask, double dropout,
                              bool causal, std::optional<double> scale, bool grouped) {
  std::array inputs{query, key, value};
  if (!prefers_fused() || !std::ranges::all_of(inputs, is_fusable) ||
      (mask && needs_plain_operators(*mask))) {
    return at::native::scaled_dot_product_attention(query, key, value, mask, dropout, causal, scale,
                                                    grouped);
  }
  broadcast(inputs[0], inputs[1], inputs[2], grouped);
  OptionalTensor seed;
  if (dropout > 0) seed = at::randint(INT64_MAX, {1}, query.options().dtype(at::kLong));
  const at::Tensor out = std::get<0>(attention(inputs[0], inputs[1], inputs[2], mask, seed,
                                               std::max(dropout, 0.0), causal, scale));
  return std::max({query.dim(), key.dim(), value.dim()}) == 2 ? out.squeeze(0) : out;
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("scaled_dot_product_attention", scaled_dot_product);
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, m) {
  m.impl("scaled_dot_product_attention", scaled_dot_product);
}

}  // namespace
}  // namespace torch_ext::ops
