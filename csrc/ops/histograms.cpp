// bincount, histc, histogram and histogramdd: find each element's bin, then tally the bins.
#include <ATen/ATen.h>
#include <ATen/OpMathType.h>
#include <ATen/native/Histogram.h>
#include <ATen/native/Resize.h>

#include "csrc/kernels/elementwise.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/register.h"
#include "csrc/ops/tensors.h"

namespace torch_ext::ops {
namespace {

using at::Tensor;
using kernels::constant;
using Range = std::optional<at::ArrayRef<double>>;
using Weight = std::optional<Tensor>;

constexpr int64_t kMinStretch = 1024;
constexpr int64_t kElementsPerBin = 8;

// The total weight in each of `count` bins, or without weights the number of elements.
Tensor tally(const Tensor& bins, int64_t count, const Tensor& weights) {
  const Tensor added =
      weights.defined() ? weights : at::ones({}, bins.options().dtype(at::kLong)).expand_as(bins);
  // Each stretch of elements has totals of its own, so that few additions meet in one place.
  const int64_t stretch = std::max(kMinStretch, kElementsPerBin * count);
  const int64_t whole = bins.numel() / stretch;
  const Tensor totals = at::zeros({std::max<int64_t>(whole, 1), count}, added.options());
  const auto body = [&](const Tensor& all) {
    return all.slice(0, 0, whole * stretch).view({whole, stretch});
  };
  const auto rest = [&](const Tensor& all) { return all.slice(0, whole * stretch); };
  totals.scatter_add_(1, body(bins), body(added));
  totals[0].scatter_add_(0, rest(bins), rest(added));
  return whole > 1 ? totals.sum(0) : totals.view(-1);
}

Tensor bincount(const Tensor& self, const Weight& weight, int64_t minlength) {
  check_dtype("bincount", self.scalar_type(), kIntegers);
  TORCH_CHECK(minlength >= 0, "minlength should be >= 0");
  constexpr const char* kBadInput = "bincount only supports 1-d non-negative integral inputs.";
  TORCH_CHECK(self.dim() == 1, kBadInput);
  if (self.numel() == 0) return at::zeros({minlength}, self.options().dtype(at::kLong));
  Tensor weights = or_undefined(weight);
  if (weights.defined()) {
    TORCH_CHECK(weights.sizes() == self.sizes(),
                "weights should be 1-d and have the same length as input");
    if (weights.scalar_type() != at::kFloat) weights = weights.to(at::kDouble);
  }
  const auto [smallest, largest] = self.aminmax();
  TORCH_CHECK(smallest.item<int64_t>() >= 0, kBadInput);
  const auto last = largest.item<int64_t>();
  TORCH_CHECK(last < INT64_MAX, "maximum value of input overflowed");
  return tally(self.element_size() < 4 ? self.to(at::kInt) : self, std::max(last + 1, minlength),
               weights);
}

// `inputs` begin with the elements and the outer edges.
Tensor find_bins(const char* function, at::TensorList inputs, at::ScalarType dtype,
                 at::IntArrayRef counts) {
  Tensor bins = at::empty_like(inputs[0], dtype);
  at::TensorIteratorConfig config;
  config.check_all_same_dtype(false).add_output(bins);
  for (const Tensor& input : inputs) config.add_const_input(input);
  kernels::Loop loop = kernels::loop_of(config.build());
  for (const int64_t count : counts) loop.operands.push_back(constant(count, dtype));
  kernels::elementwise({"bins", function}, inputs[0].scalar_type(), std::move(loop));
  return bins;
}

at::ScalarType bin_dtype(int64_t count) {
  return count < INT32_MAX ? at::kInt : at::kLong;
}

// Equal bins over the elements' range, which stays on the device. `margin` widens an empty one.
Tensor spanning_edges(const char* name, const Tensor& self, int64_t bins, double margin) {
  Tensor edges = at::empty({bins + 1}, self.options());
  const auto [low, high] = self.aminmax();
  kernels::Loop loop = kernels::loop_of({edges, low.expand_as(edges), high.expand_as(edges)});
  loop.add_index({1}, at::kLong);
  loop.operands.append({constant(bins), constant(margin, self.scalar_type())});
  kernels::elementwise({"bins", name, kernels::Function::kFaults}, self.scalar_type(),
                       std::move(loop));
  return edges;
}

void check_bin_count(int64_t bins) {
  TORCH_CHECK(bins > 0, "torch.histogram(): bins must be > 0, but got ", bins);
}

Tensor& histc_out(const Tensor& self, int64_t bins, const at::Scalar& min, const at::Scalar& max,
                  Tensor& out) {
  TORCH_CHECK(out.dtype() == self.dtype() && out.device() == self.device(),
              "torch.histc: expected out to be ", self.dtype(), " on ", self.device(), ", but got ",
              out.dtype(), " on ", out.device());
  check_bin_count(bins);
  const double low = min.toDouble();
  const double high = max.toDouble();
  const bool spans_elements = low == high && self.numel() > 0;
  TORCH_CHECK(spans_elements || (std::isfinite(low) && std::isfinite(high)),
              "torch.histc: range of [", low, ", ", high, "] is not finite");
  TORCH_CHECK(low <= high, "torch.histc: max must be larger than min");
  // Mixtures of experts count integers on every device but the CPU.
  check_dtype("histc", self.scalar_type(), kReals);
  const bool fits_float = !spans_elements && (std::abs(low) + std::abs(high)) * bins < (1 << 24);
  const Tensor x = self.is_floating_point() ? self : self.to(fits_float ? at::kFloat : at::kDouble);
  const auto edge = [&](double value) { return at::scalar_tensor(value, x.options()); };
  const auto edges = spans_elements ? spanning_edges("histc", x, 1, 1).unbind()
                                    : std::vector{edge(low), edge(high)};
  const Tensor found = find_bins("equal_bin", {x, edges[0], edges[1]}, bin_dtype(bins), {bins});
  const Tensor counts = tally(found.as_strided({found.numel()}, {1}), bins + 1, {});
  at::native::resize_output(out, {bins});
  return out.copy_(counts.narrow(0, 0, bins));
}

Tensor histc(const Tensor& self, int64_t bins, const at::Scalar& min, const at::Scalar& max) {
  Tensor out = at::empty({0}, self.options());
  return histc_out(self, bins, min, max, out);
}

void histogram_kernel(const Tensor& self, const Weight& weight, bool density, Tensor& hist,
                      const at::TensorList& edges) {
  check_dtype("histogram", self.scalar_type(), kFloats);
  if (edges.empty()) {
    hist.fill_(density ? NAN : 0);
    return;
  }
  const Tensor points = self.flatten(0, -2);
  const int64_t spill = hist.numel();
  const at::ScalarType dtype = bin_dtype(spill);
  Tensor bins = at::zeros({}, self.options().dtype(dtype));
  for (int64_t d = 0; d < hist.dim(); ++d) {
    const Tensor x = points.select(1, d);
    const Tensor passed = at::bucketize(x, edges[d].slice(0, 1, -1), dtype == at::kInt, true);
    bins = find_bins("next_bin", {x, edges[d][0], edges[d][-1], passed, bins}, dtype,
                     {hist.size(d), spill});
  }
  const Tensor weights =
      weight ? weight->reshape(-1).to(at::toOpMathType(self.scalar_type())) : Tensor();
  hist.copy_(tally(bins, spill + 1, weights).narrow(0, 0, spill).view(hist.sizes()));
  if (!density) return;
  hist.div_(hist.sum());
  for (int64_t d = 0; d < hist.dim(); ++d) hist.movedim(d, -1).div_(edges[d].diff());
}

// ATen would wait for the range of the elements.
std::vector<Tensor> equal_edges(const Tensor& self, at::IntArrayRef bins, Range range,
                                const Weight& weight, bool density) {
  if (range || self.numel() == 0 || self.dim() < 2) {
    return at::native::histogramdd_bin_edges(self, bins, range, weight, density);
  }
  check_dtype("histogramdd", self.scalar_type(), kFullFloats);
  TORCH_CHECK(
      std::ssize(bins) == self.size(-1),
      "histogramdd: The size of bins must be equal to the innermost dimension of the input.");
  std::vector<Tensor> edges;
  for (int64_t d = 0; d < self.size(-1); ++d) {
    check_bin_count(bins[d]);
    edges.push_back(spanning_edges("histogram", self.select(-1, d), bins[d], 0.5));
  }
  return edges;
}

Tensor equal_edges_1d(const Tensor& self, int64_t bins, Range range) {
  check_bin_count(bins);
  return equal_edges(at::atleast_1d(self).unsqueeze(-1), {bins}, range, {}, false)[0];
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("bincount", bincount);
  add_kernel(m, "histc", histc);
  add_kernel(m, "histc.out", histc_out);
  add_kernel(m, "histogram.bins_tensor", TORCH_EXT_NATIVE(histogram, histogram_bins_tensor));
  add_kernel(m, "histogram.bins_tensor_out",
             TORCH_EXT_NATIVE(histogram_out, histogram_bins_tensor_out));
  add_kernel(m, "_histogramdd_from_bin_tensors",
             TORCH_EXT_NATIVE(_histogramdd, _histogramdd_from_bin_tensors));
  add_kernel(m, "_histogramdd_bin_edges", equal_edges);
  add_kernel(m, "histogram.bin_ct",
             [](const Tensor& self, int64_t bins, Range range, const Weight& weight, bool density) {
               return at::native::histogram(self, equal_edges_1d(self, bins, range), weight,
                                            density);
             });
  add_kernel(m, "histogram.bin_ct_out",
             [](const Tensor& self, int64_t bins, Range range, const Weight& weight, bool density,
                Tensor& hist, Tensor& edges) {
               return at::native::histogram_out(self, equal_edges_1d(self, bins, range), weight,
                                                density, hist, edges);
             });
  add_kernel(m, "_histogramdd_from_bin_cts",
             [](const Tensor& self, at::IntArrayRef bins, Range range, const Weight& weight,
                bool density) {
               const auto edges = equal_edges(self, bins, range, weight, density);
               return at::native::_histogramdd(self, edges, weight, density);
             });
}

}  // namespace
}  // namespace torch_ext::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(histogramdd_stub, &torch_ext::ops::histogram_kernel)
}  // namespace at::native
