// The attention engine. shaders/lib/attention.glsl describes its passes.
#pragma once

#include <ATen/core/Tensor.h>

namespace torch_ext::kernels {

// No tensor is empty, all may have any strides, and they agree in the dimensions before these.
struct Attention {
  at::Tensor query;  // [..., heads, queries, depth]
  at::Tensor key;    // [..., a divisor of heads, keys, depth]
  at::Tensor value;  // As the key, with a depth of its own.
  at::Tensor mask;   // Broadcasts to [..., heads, queries, keys]. It may be undefined.
  at::Tensor seed;   // One int64 that selects the dropped weights. Undefined without dropout.
  double dropout;
  bool causal;
  double scale;
  int64_t first_query = 0;  // The position of the first one, where there are earlier ones.
};

// What the gradients start from. The last two have the dtype that the arithmetic is done in.
struct AttentionSlopes {
  at::Tensor gradient;    // Of the output.
  at::Tensor statistics;  // Contiguous [..., heads, queries, 2], from attend().
  at::Tensor delta;       // [..., heads, queries, 1], from attention_delta().
};

void attend(const Attention& attention, const at::Tensor& out, const at::Tensor& statistics);

// Fills `slopes.delta`.
void attention_delta(const AttentionSlopes& slopes, const at::Tensor& out);

void query_gradients(const Attention& attention, const AttentionSlopes& slopes,
                     const at::Tensor& of_query);

void key_gradients(const Attention& attention, const AttentionSlopes& slopes,
                   const at::Tensor& of_key, const at::Tensor& of_value);

// Writes [..., heads, queries, keys], but may skip what a causal mask hides.
void score_gradients(const Attention& attention, const AttentionSlopes& slopes,
                     const at::Tensor& of_scores);

}  // namespace torch_ext::kernels
