// Convolutions and their gradients, as products whose left operand is read through a window.
//
// A convolution ties three tensors together: position o of the narrow one meets tap t of the weight
// and position o * stride - padding + t * dilation of the wide one. Any two give the third. The
// input is the wide one, unless the convolution is transposed.
#include <numeric>

#include "csrc/kernels/product.h"
#include "csrc/kernels/tuning.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/memory.h"
#include "csrc/ops/register.h"
#include "csrc/ops/tensors.h"
#include "csrc/runtime/device.h"

namespace torch_ext::ops {
namespace {

using at::IntArrayRef;
using at::Tensor;
using kernels::Product;

struct Convolution {
  Tensor wide;
  Tensor narrow;
  Tensor weight;  // The narrow tensor's channels, a group of the wide one's, then the taps.
  IntArrayRef stride;
  IntArrayRef padding;
  IntArrayRef dilation;
  int64_t groups;

  int64_t rank() const { return weight.dim() - 2; }
  int64_t narrow_channels() const { return weight.size(0) / groups; }
  int64_t wide_channels() const { return weight.size(1); }
};

// Gives the coordinate of the wide tensor along a spatial dimension, which starts in the padding.
int pad_wide(Product& product, const Convolution& c, int64_t d) {
  product.shift({.left = -c.padding[d] * c.wide.stride(d + 2)});
  return product.add_coordinate(-c.padding[d], c.wide.size(d + 2));
}

// The product's batch and channels, which go from `input` to `output`. The weight has the output's
// channels in dimension `output_dim`, and all groups in its first.
Product channel_product(const Convolution& c, const Tensor& output, const Tensor& input,
                        const Tensor& bias, int output_dim) {
  const auto x = input.strides(), w = c.weight.strides(), y = output.strides();
  const int64_t outputs = output.size(1) / c.groups, inputs = input.size(1) / c.groups;
  const int64_t b = bias.defined() ? bias.stride(0) : 0;
  Product product(output, input, c.weight, bias);
  product.keep(input.size(0), {y[0], x[0]});
  product.keep(c.groups, {outputs * y[1], inputs * x[1], c.narrow_channels() * w[0], outputs * b});
  product.keep(outputs, {y[1], 0, w[output_dim], b});
  product.sum(inputs, {0, x[1], w[1 - output_dim]});
  return product;
}

void compute_narrow(const Convolution& c, const Tensor& bias) {
  const auto x = c.wide.strides(), w = c.weight.strides(), y = c.narrow.strides();
  Product product = channel_product(c, c.narrow, c.wide, bias, 0);
  for (int64_t d = 0; d < c.rank(); ++d) {
    const int at = pad_wide(product, c, d);
    product.keep(c.narrow.size(d + 2), {y[d + 2], c.stride[d] * x[d + 2]}, {{at, c.stride[d]}});
    product.sum(c.weight.size(d + 2), {0, c.dilation[d] * x[d + 2], w[d + 2]},
                {{at, c.dilation[d]}});
  }
  product.run();
}

void compute_weight(const Convolution& c) {
  const auto x = c.wide.strides(), w = c.weight.strides(), y = c.narrow.strides();
  const int64_t outputs = c.narrow_channels(), inputs = c.wide_channels();
  Product product(c.weight, c.wide, c.narrow, {});
  product.sum(c.wide.size(0), {0, x[0], y[0]});
  product.keep(c.groups, {outputs * w[0], inputs * x[1], outputs * y[1]});
  product.keep(outputs, {w[0], 0, y[1]});
  product.keep(inputs, {w[1], x[1]});
  for (int64_t d = 0; d < c.rank(); ++d) {
    const int at = pad_wide(product, c, d);
    product.sum(c.narrow.size(d + 2), {0, c.stride[d] * x[d + 2], y[d + 2]}, {{at, c.stride[d]}});
    product.keep(c.weight.size(d + 2), {w[d + 2], c.dilation[d] * x[d + 2]}, {{at, c.dilation[d]}});
  }
  product.run();
}

// Positions of the wide tensor that lie a stride apart meet the same taps. Each such phase is a
// product of its own, so none multiplies the zeros between the strides.
void compute_phases(Product product, const Convolution& c, int64_t d) {
  if (d == c.rank()) return product.run();
  const int64_t x = c.wide.stride(d + 2), w = c.weight.stride(d + 2), y = c.narrow.stride(d + 2);
  const int64_t stride = c.stride[d], taps = c.weight.size(d + 2), size = c.wide.size(d + 2);
  const int64_t period = stride / std::gcd(stride, c.dilation[d]);  // In taps.
  const int64_t back = period * c.dilation[d] / stride;
  for (int64_t tap = 0; tap < std::min(taps, period); ++tap) {
    const int64_t reached = tap * c.dilation[d] - c.padding[d];
    const int64_t phase = (reached % stride + stride) % stride;
    if (phase >= size) continue;
    const int64_t start = (phase - reached) / stride;
    Product part = product;
    part.shift({phase * x, start * y, tap * w});
    const int at = part.add_coordinate(start, c.narrow.size(d + 2));
    part.keep((size - phase - 1) / stride + 1, {stride * x, y}, {{at, 1}});
    part.sum((taps - tap - 1) / period + 1, {0, -back * y, period * w}, {{at, -back}});
    compute_phases(std::move(part), c, d + 1);
  }
}

void compute_wide(const Convolution& c, const Tensor& bias) {
  bool has_gaps = false;  // Whether some phase meets no tap.
  for (int64_t d = 0; d < c.rank(); ++d) {
    has_gaps |= c.weight.size(d + 2) < c.stride[d] || std::gcd(c.stride[d], c.dilation[d]) > 1;
  }
  if (has_gaps) bias.defined() ? c.wide.movedim(1, -1).copy_(bias) : c.wide.zero_();
  compute_phases(channel_product(c, c.wide, c.narrow, bias, 1), c, 0);
}

// Tensor cores outrun loads of single elements, so there a copy pays if it lets them load words.
class Relayout {
 public:
  Relayout(const Tensor& input, const Tensor& weight, IntArrayRef stride, int64_t groups) {
    constexpr int64_t kWord = 8;
    const auto& tuning = kernels::tuning_of(runtime::device_at(input.device().index()));
    const bool whole_planes = c10::multiply_integers(weight.sizes().slice(2)) == 1 &&
                              c10::multiply_integers(stride) == 1 &&
                              c10::multiply_integers(input.sizes().slice(2)) % (kWord / 2) == 0;
    pays_ = input.element_size() <= tuning.relayout_bytes && !whole_planes &&
            weight.size(0) / groups % kWord == 0 && weight.size(1) % kWord == 0;
  }

  Tensor of(const Tensor& tensor) const {
    return pays_ ? tensor.movedim(1, -1).contiguous().movedim(-1, 1) : tensor;
  }

  // Where to compute a result before it is copied there.
  Tensor before(const Tensor& result) const {
    const Tensor last = result.movedim(1, -1);
    if (!pays_ || last.is_contiguous()) return result;
    return make_empty(last.sizes(), result.options()).movedim(-1, 1);
  }

 private:
  bool pays_;
};

// Channels go last if either operand has them there. torch_ext/fake_tensors.py must agree.
at::TensorOptions options_for(const Tensor& input, const Tensor& weight) {
  const at::MemoryFormat format = input.suggest_memory_format();
  return input.options().memory_format(
      format != at::MemoryFormat::Contiguous ? format : weight.suggest_memory_format());
}

void check_dtypes(const Tensor& input, const Tensor& other, const char* name) {
  TORCH_CHECK(!other.defined() || other.scalar_type() == input.scalar_type(), "Input type (",
              input.scalar_type(), ") and ", name, " type (", other.scalar_type(),
              ") should be the same");
}

Tensor convolution(const Tensor& input, const Tensor& weight,
                   const std::optional<Tensor>& given_bias, IntArrayRef stride, IntArrayRef padding,
                   IntArrayRef dilation, bool transposed, IntArrayRef output_padding,
                   int64_t groups) {
  const Tensor bias = or_undefined(given_bias);
  check_dtypes(input, weight, "weight");
  check_dtypes(input, bias, "bias");
  check_dtype("convolution", input.scalar_type(),
              transposed ? kFloats | dtypes(at::kLong) : kReals);
  c10::DimVector sizes{input.size(0), transposed ? weight.size(1) * groups : weight.size(0)};
  for (int64_t d = 0; d + 2 < input.dim(); ++d) {
    TORCH_CHECK(dilation[d] > 0 && weight.size(d + 2) > 0,
                "dilation and kernel size should be greater than zero");
    TORCH_CHECK(!transposed || output_padding[d] < std::max(stride[d], dilation[d]),
                "output padding must be smaller than either stride or dilation");
    const int64_t margin = dilation[d] * (weight.size(d + 2) - 1) - 2 * padding[d];
    const int64_t last = input.size(d + 2) - 1;
    sizes.push_back(1 + (transposed ? last * stride[d] + margin + output_padding[d]
                                    : (last - margin) / stride[d]));
    TORCH_CHECK(sizes.back() > 0, "Given input size ", input.sizes(),
                ", the output size is too small");
  }
  Tensor output = make_empty(sizes, options_for(input, weight));
  const Relayout relayout(input, weight, stride, groups);
  const Tensor x = relayout.of(input), w = relayout.of(weight);
  if (transposed) {
    compute_wide({output, x, w, stride, padding, dilation, groups}, bias);
  } else {
    compute_narrow({x, output, w, stride, padding, dilation, groups}, bias);
  }
  return output;
}

std::tuple<Tensor, Tensor, Tensor> convolution_backward(
    const Tensor& gradient, const Tensor& input, const Tensor& weight,
    at::OptionalIntArrayRef /*bias_sizes*/, IntArrayRef stride, IntArrayRef padding,
    IntArrayRef dilation, bool transposed, IntArrayRef /*output_padding*/, int64_t groups,
    std::array<bool, 3> wanted) {
  check_dtypes(input, weight, "weight");
  check_dtypes(input, gradient, "gradient");
  const Relayout relayout(input, weight, stride, groups);
  const Tensor slopes = wanted[0] || wanted[1] ? relayout.of(gradient) : gradient;
  const auto tie = [&](const Tensor& at_input, const Tensor& at_weight) {
    return Convolution{transposed ? slopes : at_input,
                       transposed ? at_input : slopes,
                       at_weight,
                       stride,
                       padding,
                       dilation,
                       groups};
  };
  Tensor of_input, of_weight, of_bias;
  if (wanted[0]) {
    of_input = make_empty(input.sizes(), options_for(input, weight));
    (transposed ? compute_narrow : compute_wide)(tie(of_input, relayout.of(weight)), {});
  }
  if (wanted[1]) {
    of_weight = make_empty(weight.sizes(), options_for(input, weight));
    const Tensor sums = relayout.before(of_weight);
    compute_weight(tie(relayout.of(input), sums));
    of_weight.copy_(sums);
  }
  if (wanted[2]) {
    c10::DimVector others{0};
    for (int64_t d = 2; d < gradient.dim(); ++d) others.push_back(d);
    of_bias = gradient.sum(others);
  }
  return {of_input, of_weight, of_bias};
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  // Without float64 these fall back under the names that the CPU's kernels have.
  m.impl("convolution_overrideable",
         RegisteredKernel<decltype(convolution)>("convolution", convolution));
  m.impl("convolution_backward_overrideable",
         [backward = RegisteredKernel<decltype(convolution_backward)>("convolution_backward",
                                                                      convolution_backward)](
             const Tensor& gradient, const Tensor& input, const Tensor& weight, IntArrayRef stride,
             IntArrayRef padding, IntArrayRef dilation, bool transposed, IntArrayRef output_padding,
             int64_t groups, std::array<bool, 3> wanted) mutable {
           return backward(gradient, input, weight, gradient.sizes().slice(1, 1), stride, padding,
                           dilation, transposed, output_padding, groups, wanted);
         });
}

}  // namespace
}  // namespace torch_ext::ops
