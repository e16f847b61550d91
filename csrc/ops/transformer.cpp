// What nn.MultiheadAttention and nn.TransformerEncoder call in inference.
#include <ATen/ATen.h>
#include <ATen/NativeFunctions.h>
#include <ATen/NestedTensorImpl.h>
#include <torch/library.h>

#include "csrc/ops/attention.h"

namespace torch_ext::ops {
namespace {

using at::native::get_nested_tensor_impl;

// Moves the sequences of a nested tensor to a padded batch and back, without waiting for the
// device.
class Padding {
 public:
  explicit Padding(const at::Tensor& nested)
      : sizes_(get_nested_tensor_impl(nested)->get_nested_sizes()) {
    const at::Tensor lengths = sizes_.select(1, 0);
    const at::Tensor padded = at::arange(lengths.max().item()) >= lengths.unsqueeze(1);
    places_ = padded.logical_not().flatten().nonzero().flatten().to(nested.device());
    mask_ = padded.to(nested.device());
  }

  // [batch, tokens], and true for padding.
  const at::Tensor& mask() const { return mask_; }

  at::Tensor pad(const at::Tensor& nested) const {
    TORCH_CHECK(
        nested.is_nested() && get_nested_tensor_impl(nested)->get_nested_sizes().equal(sizes_),
        "expected `query`/`key`/`value` shapes to match");
    const int64_t features = nested.size(2);
    const at::Tensor tokens =
        get_nested_tensor_impl(nested.contiguous())->get_buffer().view({places_.numel(), features});
    return tokens.new_zeros({mask_.numel(), features})
        .index_copy_(0, places_, tokens)
        .view({mask_.size(0), mask_.size(1), features});
  }

  at::Tensor unpad(const at::Tensor& padded) const {
    return at::detail::make_tensor<at::native::NestedTensorImpl>(
        padded.flatten(0, 1).index_select(0, places_).flatten(), sizes_);
  }

 private:
  at::Tensor sizes_;
  at::Tensor places_;  // Of the tokens in the batch.
  at::Tensor mask_;
};

// The values of ATen's `mask_type`.
constexpr int64_t kPaddingMask = 1;

// These operators hide a key wherever their mask is not zero, whatever its dtype.
at::Tensor visible_keys(at::Tensor mask, std::optional<int64_t> mask_type) {
  if (mask.dim() == 2 && mask_type == kPaddingMask) mask = mask.unsqueeze(1).unsqueeze(1);
  for (int64_t d = 0; d < mask.dim(); ++d) {
    if (mask.stride(d) == 0) mask = mask.slice(d, 0, 1);
  }
  return mask.logical_not();
}

std::tuple<at::Tensor, at::Tensor> multi_head_attention(
    const at::Tensor& query, const at::Tensor& key, const at::Tensor& value, int64_t features,
    int64_t heads, const at::Tensor& in_weight, const at::Tensor& in_bias,
    const at::Tensor& out_weight, const at::Tensor& out_bias, const OptionalTensor& mask,
    bool needs_weights, bool averages_weights, std::optional<int64_t> mask_type) {
  TORCH_CHECK(query.dim() == 3, "expected 3-D `query`, got ", query.dim(), "-D tensor");
  if (query.is_nested()) {
    TORCH_CHECK(!mask, "NestedTensor with mask is not supported yet");
    const Padding padding(query);
    const at::Tensor padded = padding.pad(query);
    const auto pad = [&](const at::Tensor& x) {
      return x.is_same(query) ? padded : padding.pad(x);
    };
    const auto [out, weights] = multi_head_attention(
        padded, pad(key), pad(value), features, heads, in_weight, in_bias, out_weight, out_bias,
        padding.mask(), needs_weights, averages_weights, kPaddingMask);
    if (weights.defined()) {
      const at::Tensor padded_queries = padding.mask().unsqueeze(2);
      weights.masked_fill_(averages_weights ? padded_queries : padded_queries.unsqueeze(1), 0);
    }
    return {padding.unpad(out), weights};
  }

  TORCH_CHECK(query.sizes() == key.sizes() && key.sizes() == value.sizes(),
              "expected `query`/`key`/`value` shapes to match");
  TORCH_CHECK(heads > 0 && features % heads == 0, "`embed_dim` must divide evenly by `num_heads`");
  TORCH_CHECK(in_weight.sizes() == c10::IntArrayRef({3 * features, features}) &&
                  in_bias.sizes() == c10::IntArrayRef({3 * features}),
              "expected `qkv_weight` and `qkv_bias` to map `embed_dim` features to three times as "
              "many, but got sizes ",
              in_weight.sizes(), " and ", in_bias.sizes());
  if (query.numel() == 0) return {at::empty_like(query), at::Tensor()};

  std::vector inputs{query, key, value};
  if (query.is_same(key) && key.is_same(value)) {
    inputs = at::linear(query, in_weight, in_bias).chunk(3, -1);
  } else {
    for (int k = 0; k < 3; ++k) {
      inputs[k] = at::linear(inputs[k], in_weight.chunk(3)[k], in_bias.chunk(3)[k]);
    }
  }
  for (at::Tensor& input : inputs) input = input.unflatten(-1, {heads, -1}).transpose(1, 2);

  OptionalTensor visible;
  if (is_given(mask)) visible = visible_keys(*mask, mask_type);
  at::Tensor weights;
  if (needs_weights) {
    weights = attention_weights(inputs[0], inputs[1], visible, false, {}).type_as(query);
  }
  at::Tensor mixed =
      needs_weights ? at::matmul(weights, inputs[2])
                    : at::scaled_dot_product_attention(inputs[0], inputs[1], inputs[2], visible);
  // Unlike scaled_dot_product_attention, the CPU's kernel gives NaN for a query that sees no key.
  if (visible) {
    const at::Tensor blind = visible->any(-1, true).logical_not();
    mixed.masked_fill_(blind, NAN);
    if (needs_weights) weights.masked_fill_(blind, NAN);
  }
  return {at::linear(mixed.transpose(1, 2).flatten(2), out_weight, out_bias),
          needs_weights && averages_weights ? weights.mean(1) : weights};
}

at::Tensor encoder_layer(const at::Tensor& source, int64_t features, int64_t heads,
                         const at::Tensor& in_weight, const at::Tensor& in_bias,
                         const at::Tensor& out_weight, const at::Tensor& out_bias, bool uses_gelu,
                         bool norm_first, double eps, const at::Tensor& norm_weight_1,
                         const at::Tensor& norm_bias_1, const at::Tensor& norm_weight_2,
                         const at::Tensor& norm_bias_2, const at::Tensor& weight_1,
                         const at::Tensor& bias_1, const at::Tensor& weight_2,
                         const at::Tensor& bias_2, const OptionalTensor& mask,
                         std::optional<int64_t> mask_type) {
  if (source.numel() == 0) return source.clone();
  std::optional<Padding> padding;
  if (source.is_nested()) {
    TORCH_CHECK(!mask, "NestedTensor with mask is not supported yet");
    padding.emplace(source);
  }
  const auto attend = [&](const at::Tensor& x) {
    return std::get<0>(multi_head_attention(x, x, x, features, heads, in_weight, in_bias,
                                            out_weight, out_bias, padding ? padding->mask() : mask,
                                            false, false, padding ? kPaddingMask : mask_type));
  };
  const auto feed_forward = [&](const at::Tensor& x) {
    at::Tensor hidden = at::linear(x, weight_1, bias_1);
    return at::linear(uses_gelu ? at::gelu_(hidden) : hidden.relu_(), weight_2, bias_2);
  };
  const auto residual = [&](const at::Tensor& x, const auto& block, const at::Tensor& weight,
                            const at::Tensor& bias) {
    if (norm_first) return x + block(at::layer_norm(x, {features}, weight, bias, eps));
    return at::layer_norm(x + block(x), {features}, weight, bias, eps);
  };
  at::Tensor x = padding ? padding->pad(source) : source;
  x = residual(x, attend, norm_weight_1, norm_bias_1);
  x = residual(x, feed_forward, norm_weight_2, norm_bias_2);
  return padding ? padding->unpad(x) : x;
}

void add_layers(torch::Library& library) {
  library.impl("_native_multi_head_attention", multi_head_attention);
  library.impl("_transformer_encoder_layer_fwd", encoder_layer);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  add_layers(m);
  // ATen's kernels for these only call other operators.
  m.impl("_nested_tensor_from_mask", at::native::NestedTensor_nested_tensor_from_mask);
  m.impl("_nested_tensor_from_mask_left_aligned",
         at::native::NestedTensor_nested_tensor_from_mask_left_aligned);
  m.impl("_nested_from_padded", at::native::nested_from_padded_generic);
}

TORCH_LIBRARY_IMPL(aten, NestedTensorPrivateUse1, m) {
  add_layers(m);
}

}  // namespace
}  // namespace torch_ext::ops
