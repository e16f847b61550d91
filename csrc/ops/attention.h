// Attention's own operators, torch_ext::attention and torch_ext::attention_backward. ATen's hook
// for fused attention would first widen a boolean mask, and has no shapes for float64 or a fifth
// dimension. csrc/kernels/attention.h gives the tensors' shapes.
#pragma once

#include <ATen/core/Tensor.h>

#include "csrc/ops/tensors.h"

namespace torch_ext::ops {

// Gives the output, and the statistics that the gradients need. The seed alone selects the dropped
// weights, so the operator may be repeated, moved or replayed.
using AttentionOperator = std::tuple<at::Tensor, at::Tensor>(
    const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
    const OptionalTensor& mask, const OptionalTensor& seed, double dropout, bool causal,
    std::optional<double> scale);

// Gives those of the gradients of the query, the key, the value and the mask that are wanted.
using AttentionBackwardOperator = std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor>(
    const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
    const OptionalTensor& mask, const OptionalTensor& seed, double dropout, bool causal,
    std::optional<double> scale, const at::Tensor& out, const at::Tensor& statistics,
    const at::Tensor& gradient, std::array<bool, 4> wanted);

// Both go through the dispatcher.
AttentionOperator attention;
AttentionBackwardOperator attention_backward;

// The whole matrix of weights, from differentiable operators, with halves widened.
at::Tensor attention_weights(const at::Tensor& query, const at::Tensor& key,
                             const OptionalTensor& mask, bool causal, std::optional<double> scale);

// Gives each head of `query` its own copy of the keys or values that it shares.
at::Tensor with_heads_of(const at::Tensor& query, const at::Tensor& shared);

}  // namespace torch_ext::ops
