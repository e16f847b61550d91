#include "csrc/ops/attention.h"

#include <ATen/ATen.h>
#include <ATen/OpMathType.h>
#include <torch/library.h>

#include "csrc/kernels/attention.h"
#include "csrc/ops/dtypes.h"

namespace torch_ext::ops {
namespace {

using Gradients = std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor>;

double scale_for(const at::Tensor& query, std::optional<double> scale) {
  return scale ? *scale : 1 / std::sqrt(query.sym_size(-1).guard_int(__FILE__, __LINE__));
}

at::TensorOptions widened(const at::Tensor& tensor) {
  return tensor.options().dtype(at::toOpMathType(tensor.scalar_type()));
}

c10::SymDimVector with_columns(const at::Tensor& query, const c10::SymInt& columns) {
  c10::SymDimVector sizes(query.sym_sizes());
  sizes.back() = columns;
  return sizes;
}

void check_like(const char* name, const at::Tensor& tensor, const at::TensorOptions& options,
                c10::SymIntArrayRef sizes) {
  TORCH_CHECK(tensor.device() == options.device(),
              "Expected all tensors to be on the same device, but attention's ", name, " is on ",
              tensor.device(), " and its query on ", options.device());
  TORCH_CHECK(tensor.dtype() == options.dtype() && tensor.sym_sizes() == sizes,
              "Expected attention's ", name, " to be a ", options.dtype(), " tensor of size ",
              sizes, ", but got a ", tensor.dtype(), " tensor of size ", tensor.sym_sizes());
}

kernels::Attention checked(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                           const OptionalTensor& mask, const OptionalTensor& seed, double dropout,
                           bool causal, std::optional<double> scale) {
  check_dtype("attention", query.scalar_type(), kFloats);
  TORCH_CHECK(query.is_privateuseone(), "Expected all tensors to be on the same device, but ",
              "attention's query is on ", query.device());
  for (const at::Tensor* tensor : {&query, &key, &value}) {
    TORCH_CHECK(tensor->dim() >= 3 && tensor->numel() > 0,
                "attention needs elements in at least 3 dimensions, but got ", tensor->sizes());
  }
  TORCH_CHECK(query.size(-3) % key.size(-3) == 0, "The number of the keys' heads, ", key.size(-3),
              ", must divide that of the queries' heads, ", query.size(-3));
  c10::SymDimVector sizes(query.sym_sizes());
  std::copy_n(key.sym_sizes().end() - 3, 2, sizes.end() - 3);
  check_like("key", key, query.options(), sizes);
  check_like("value", value, query.options(), with_columns(key, value.size(-1)));

  const kernels::Attention attention{.query = query,
                                     .key = key,
                                     .value = value,
                                     .mask = mask.value_or(at::Tensor()),
                                     .seed = seed.value_or(at::Tensor()),
                                     .dropout = dropout,
                                     .causal = causal,
                                     .scale = scale_for(query, scale)};
  if (const at::Tensor& given = attention.mask; given.defined()) {
    const bool has_own_dtype = is_among(given.scalar_type(), dtypes(at::kBool, at::kFloat));
    check_like("mask", given,
               has_own_dtype ? query.options().dtype(given.dtype()) : query.options(),
               given.sym_sizes());
    const c10::SymDimVector scores = with_columns(query, key.size(-2));
    TORCH_CHECK(at::is_expandable_to(given.sym_sizes(), scores), "A mask of size ", given.sizes(),
                " does not broadcast to the scores' size ", c10::SymIntArrayRef(scores));
  }
  TORCH_CHECK(dropout >= 0 && dropout <= 1,
              "dropout probability has to be between 0 and 1, but got ", dropout);
  TORCH_CHECK(attention.seed.defined() == (dropout > 0), "attention takes a seed for dropout only");
  if (dropout > 0) check_like("seed", attention.seed, query.options().dtype(at::kLong), {1});
  return attention;
}

// As on the CPU, the heads go back to where the query's came from, which spares models a copy.
std::tuple<at::Tensor, at::Tensor> empty_results(const at::Tensor& query, const at::Tensor& /*key*/,
                                                 const at::Tensor& value,
                                                 const OptionalTensor& /*mask*/,
                                                 const OptionalTensor& /*seed*/, double /*dropout*/,
                                                 bool /*causal*/, std::optional<double> /*scale*/) {
  const c10::SymInt depth = value.sym_size(-1);
  return {query.dim() == 4 && depth == query.sym_size(-1)
              ? at::empty_like(query)
              : at::empty_symint(with_columns(query, depth), query.options()),
          at::empty_symint(with_columns(query, 2), widened(query))};
}

// One pass gives the gradients of both the key and the value.
Gradients empty_gradients(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                          const OptionalTensor& mask, const OptionalTensor& /*seed*/,
                          double /*dropout*/, bool /*causal*/, std::optional<double> /*scale*/,
                          const at::Tensor& /*out*/, const at::Tensor& /*statistics*/,
                          const at::Tensor& /*gradient*/, std::array<bool, 4> wanted) {
  const auto like = [](const at::Tensor& input, bool is_wanted) {
    return is_wanted ? at::empty_like(input) : at::Tensor();
  };
  return {like(query, wanted[0]), like(key, wanted[1] || wanted[2]),
          like(value, wanted[1] || wanted[2]),
          mask && wanted[3] ? at::empty_symint(mask->sym_sizes(), mask->options()) : at::Tensor()};
}

std::tuple<at::Tensor, at::Tensor> forward(const at::Tensor& query, const at::Tensor& key,
                                           const at::Tensor& value, const OptionalTensor& mask,
                                           const OptionalTensor& seed, double dropout, bool causal,
                                           std::optional<double> scale) {
  const auto attention = checked(query, key, value, mask, seed, dropout, causal, scale);
  const auto results = empty_results(query, key, value, mask, seed, dropout, causal, scale);
  kernels::attend(attention, std::get<0>(results), std::get<1>(results));
  return results;
}

// A mask may be far smaller than the scores, so their gradient exists for a few queries at a time.
at::Tensor mask_gradient(const kernels::Attention& whole, const kernels::AttentionSlopes& slopes) {
  constexpr int64_t kScoresWorthALaunch = 1 << 22;
  const at::Tensor total = at::zeros(whole.mask.sizes(), widened(whole.query));
  const int64_t queries = whole.query.size(-2);
  const int64_t keys = whole.key.size(-2);
  const int64_t room = std::max({kScoresWorthALaunch, whole.query.numel(), whole.mask.numel()});
  const int64_t run = std::max<int64_t>(room / (slopes.delta.numel() / queries * keys), 1);
  for (int64_t first = 0; first < queries; first += run) {
    const auto cut = [&](const at::Tensor& rows) {
      return rows.dim() > 1 && rows.size(-2) > 1 ? rows.slice(-2, first, first + run) : rows;
    };
    kernels::Attention part = whole;
    part.query = cut(whole.query);
    part.mask = cut(whole.mask);
    part.first_query = first;
    const at::Tensor scores = at::zeros_symint(with_columns(part.query, keys), total.options());
    kernels::score_gradients(
        part, {cut(slopes.gradient), cut(slopes.statistics), cut(slopes.delta)}, scores);
    cut(total).add_(at::sum_to(scores, part.mask.sizes()));
  }
  return total;
}

Gradients backward(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                   const OptionalTensor& mask, const OptionalTensor& seed, double dropout,
                   bool causal, std::optional<double> scale, const at::Tensor& out,
                   const at::Tensor& statistics, const at::Tensor& gradient,
                   std::array<bool, 4> wanted) {
  const auto attention = checked(query, key, value, mask, seed, dropout, causal, scale);
  check_like("output", out, query.options(), with_columns(query, value.size(-1)));
  check_like("gradient", gradient, query.options(), out.sym_sizes());
  check_like("statistics", statistics, widened(query), with_columns(query, 2));
  const kernels::AttentionSlopes slopes{gradient, statistics.contiguous(),
                                        at::empty_symint(with_columns(query, 1), widened(query))};
  const Gradients gradients = empty_gradients(query, key, value, mask, seed, dropout, causal, scale,
                                              out, statistics, gradient, wanted);
  const auto& [of_query, of_key, of_value, of_mask] = gradients;
  kernels::attention_delta(slopes, out);
  if (of_query.defined()) kernels::query_gradients(attention, slopes, of_query);
  if (of_key.defined()) kernels::key_gradients(attention, slopes, of_key, of_value);
  if (of_mask.defined()) of_mask.copy_(mask_gradient(attention, slopes));
  return gradients;
}

template <class Signature>
auto own_operator(const char* name) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name, "").typed<Signature>();
}

TORCH_LIBRARY_FRAGMENT(torch_ext, m) {
  const std::string inputs =
      "Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor? seed, float dropout_p, "
      "bool is_causal, float? scale";
  m.def(c10::str("attention(", inputs, ") -> (Tensor, Tensor)").c_str());
  m.def(c10::str("attention_backward(", inputs,
                 ", Tensor out, Tensor statistics, Tensor gradient, bool[4] output_mask) "
                 "-> (Tensor, Tensor, Tensor, Tensor)")
            .c_str());
}

TORCH_LIBRARY_IMPL(torch_ext, PrivateUse1, m) {
  m.impl("attention", forward);
  m.impl("attention_backward", backward);
}

TORCH_LIBRARY_IMPL(torch_ext, Meta, m) {
  m.impl("attention", empty_results);
  m.impl("attention_backward", empty_gradients);
}

}  // namespace

std::tuple<at::Tensor, at::Tensor> attention(const at::Tensor& query, const at::Tensor& key,
                                             const at::Tensor& value, const OptionalTensor& mask,
                                             const OptionalTensor& seed, double dropout,
                                             bool causal, std::optional<double> scale) {
  static const auto op = own_operator<AttentionOperator>("torch_ext::attention");
  return op.call(query, key, value, mask, seed, dropout, causal, scale);
}

Gradients attention_backward(const at::Tensor& query, const at::Tensor& key,
                             const at::Tensor& value, const OptionalTensor& mask,
                             const OptionalTensor& seed, double dropout, bool causal,
                             std::optional<double> scale, const at::Tensor& out,
                             const at::Tensor& statistics, const at::Tensor& gradient,
                             std::array<bool, 4> wanted) {
  static const auto op = own_operator<AttentionBackwardOperator>("torch_ext::attention_backward");
  return op.call(query, key, value, mask, seed, dropout, causal, scale, out, statistics, gradient,
                 wanted);
}

at::Tensor with_heads_of(const at::Tensor& query, const at::Tensor& shared) {
  const c10::SymInt copies = query.sym_size(-3) / shared.sym_size(-3);
  return copies == 1 ? shared : shared.repeat_interleave_symint(copies, -3);
}

at::Tensor attention_weights(const at::Tensor& query, const at::Tensor& key,
                             const OptionalTensor& mask, bool causal, std::optional<double> scale) {
  constexpr double kHidden = -std::numeric_limits<double>::infinity();
  at::Tensor scores = at::matmul(query.to(widened(query)) * scale_for(query, scale),
                                 with_heads_of(query, key).to(widened(key)).mT());
  if (mask) {
    scores = mask->scalar_type() == at::kBool ? at::where(*mask, scores, kHidden) : scores + *mask;
  }
  if (causal) scores = at::where(at::ones_like(scores, at::kBool).tril(), scores, kHidden);
  return at::_safe_softmax(scores, -1);
}

}  // namespace torch_ext::ops
