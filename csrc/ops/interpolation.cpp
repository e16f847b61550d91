// The modes of interpolate but `area`, which is adaptive pooling.
#include <ATen/ATen.h>
#include <ATen/native/UpSample.h>

#include <bit>
#include <numbers>
#include <span>

#include "csrc/ops/windows.h"

namespace torch_ext::ops {
namespace {

enum class Filter : uint8_t { Nearest, NearestExact, Linear, Cubic, Lanczos };

// One call, with its tensors as the forward pass sees them.
struct Resize {
  Filter filter;
  bool antialias;
  Direction direction;
  at::Tensor result;
  at::Tensor source;
  bool aligned = false;
  c10::SmallVector<std::optional<double>, 3> factors;

  void take(at::IntArrayRef /*sizes*/) {}
  void take(bool align_corners) { aligned = align_corners; }
  void take(std::optional<double> factor) { factors.push_back(factor); }

  bool forward() const { return direction == Direction::Forward; }
  int dims() const { return static_cast<int>(factors.size()); }
  int64_t elements(int d) const { return (forward() ? source : result).size(2 + d); }
  int64_t windows(int d) const { return (forward() ? result : source).size(2 + d); }
  int radius() const { return filter == Filter::Linear ? 1 : filter == Filter::Cubic ? 2 : 3; }

  // The distance between results, rounded as the CPU rounds it.
  double step(int d, bool wide) const {
    using at::native::area_pixel_compute_scale;
    return wide ? area_pixel_compute_scale<double>(elements(d), windows(d), aligned, factors[d])
                : area_pixel_compute_scale<float>(elements(d), windows(d), aligned, factors[d]);
  }

  kernels::Band band(double step, double reach) const {
    const double center = aligned && !antialias ? 0 : (step - 1) / 2;
    return {step, center - reach, center + reach};
  }
};

c10::SmallVector<int32_t, 5> words_of(double step, bool wide) {
  if (!wide) return {std::bit_cast<int32_t>(static_cast<float>(step)), 0};
  const auto words = std::bit_cast<std::array<int32_t, 2>>(step);
  return {words[0], words[1]};
}

// The CPU has two nearest kernels, which differ where a scale factor is not the ratio of the sizes.
// This one computes in float32, and ignores the factor of an axis that stays or doubles.
bool takes_shortcuts(const Resize& resize) {
  constexpr int64_t kSmallImage = 128;
  if (!resize.forward()) return true;
  if (resize.dims() == 1) return false;
  const bool flat = resize.dims() == 2;
  const auto last = flat ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::ChannelsLast3d;
  return (resize.source.is_contiguous(last) && resize.source.size(1) > 3) ||
         (flat && resize.windows(0) + resize.windows(1) <= kSmallImage);
}

kernels::WindowAxis nearest_axis(const Resize& resize, int d) {
  const bool wide = resize.source.scalar_type() == at::kDouble;
  const bool centered = resize.filter == Filter::NearestExact;
  const bool shortcuts = takes_shortcuts(resize);
  double step = resize.step(d, wide && !shortcuts);
  int32_t shift = -1;
  for (const int32_t bits : {0, 1}) {
    if (shortcuts && !centered && resize.windows(d) == resize.elements(d) << bits) shift = bits;
  }
  if (shift >= 0) step = 1.0 / (1 << shift);
  const double offset = centered ? step / 2 : 0;
  kernels::WindowAxis axis{{step, offset - 1, offset}, 1, words_of(step, wide)};
  axis.parameters.append({centered ? 1 : 0, shift});
  return axis;
}

kernels::WindowAxis polynomial_axis(const Resize& resize, int d) {
  const bool wide = resize.source.scalar_type() == at::kDouble;
  const bool stays = resize.filter == Filter::Linear
                         ? resize.elements(d) == resize.windows(d)
                         : !resize.forward() && resize.source.sizes() == resize.result.sizes();
  const double step = stays ? 1 : resize.step(d, wide);
  kernels::WindowAxis axis{resize.band(step, resize.radius()), 2 * resize.radius(),
                           words_of(step, wide)};
  axis.parameters.push_back(resize.aligned ? 1 : 0);
  return axis;
}

double filter_at(const Resize& resize, double x) {
  x = std::abs(x);
  if (x >= resize.radius()) return 0;
  if (resize.filter == Filter::Linear) return 1 - x;
  if (resize.filter == Filter::Cubic) {
    const double a = resize.antialias ? -0.5 : -0.75;
    return x < 1 ? at::native::cubic_convolution1(x, a) : at::native::cubic_convolution2(x, a);
  }
  const auto sinc = [](double y) { return y == 0 ? 1 : std::sin(y) / y; };
  return sinc(x * std::numbers::pi) * sinc(x / resize.radius() * std::numbers::pi);
}

// Fills the weights of window p, which start as zeros. Gives its first element and its end.
kernels::Extent weigh(const Resize& resize, int d, int64_t p, double step,
                      std::span<double> weights) {
  const int64_t size = resize.elements(d);
  const int radius = resize.radius();
  if (!resize.antialias) {
    const double point =
        at::native::area_pixel_compute_source_index(step, p, resize.aligned, /*cubic=*/true);
    int64_t below = 0;
    double t = 0;
    at::native::guard_index_and_lambda(point, size, below, t);
    const auto element = [&](int j) { return std::clamp<int64_t>(below + j, 0, size - 1); };
    for (int j = 1 - radius; j <= radius; ++j) {
      weights[element(j) - element(1 - radius)] += filter_at(resize, j - t);
    }
    return {element(1 - radius), element(radius) + 1};
  }
  double center = step * (p + 0.5);
  if (resize.source.scalar_type() == at::kFloat) center = static_cast<float>(center);
  const double stretch = std::max(step, 1.0);
  const auto edge = [&](double side) {
    return static_cast<int64_t>(
        std::clamp<double>(center + side * radius * stretch + 0.5, 0, size));
  };
  const int64_t first = edge(-1);
  const int64_t count = std::min(edge(1) - first, std::ssize(weights));
  double total = 0;
  for (int64_t j = 0; j < count; ++j) {
    total += weights[j] = filter_at(resize, (j + first - center + 0.5) * (1 / stretch));
  }
  for (double& weight : weights) weight /= total == 0 ? 1 : total;
  return {first, first + count};
}

// Bytes are weighted in the CPU's fixed point: with the most bits that keep each weight in an
// int16.
int to_fixed_point(const at::Tensor& weights) {
  constexpr int kMostBits = 22;
  const auto largest = weights.max().item<double>();
  int bits = 0;
  while (bits < kMostBits && 0.5 + std::ldexp(largest, bits + 1) < 1 << 15) ++bits;
  weights.mul_(1 << bits).add_(weights.sign(), 0.5).trunc_();
  return bits;
}

// These weights depend on sums over whole windows, so the host works them out, in float64.
Windows tabulated(const Resize& resize, int d) {
  const at::ScalarType dtype = resize.source.scalar_type();
  const double step = resize.step(d, dtype != at::kFloat);
  const double reach = resize.radius() * (resize.antialias ? std::max(step, 1.0) : 1);
  const auto taps = static_cast<int64_t>(std::min<double>(2 * reach + 2, resize.elements(d)));
  const at::Tensor table = at::zeros({resize.windows(d), 2 + taps}, at::kDouble);
  auto* row = table.data_ptr<double>();
  for (int64_t p = 0; p < resize.windows(d); ++p, row += 2 + taps) {
    const auto [begin, end] = weigh(resize, d, p, step, {row + 2, row + 2 + taps});
    row[0] = begin;
    row[1] = end - 1;
  }
  Windows windows{{"windows", "tabulated"},
                  {{resize.band(step, reach), taps, {static_cast<int32_t>(2 + taps)}}}};
  if (dtype == at::kByte) windows.fraction_bits = to_fixed_point(table.slice(1, 2));
  windows.table =
      table.to(kernels::value_dtype(dtype)).to(resize.source.device(), /*non_blocking=*/true);
  return windows;
}

// Width first, as on the CPU, where bytes are rounded between the passes too.
void resize_each_axis(const Resize& resize) {
  const at::Tensor& result = resize.result;
  at::Tensor source = resize.source;
  // The CPU's forward pass ignores the factor of an axis that keeps its size.
  const auto stays = [&](int d) {
    return resize.elements(d) == resize.windows(d) &&
           (resize.forward() || resize.step(d, true) == 1);
  };
  if (stays(0) && stays(1)) result.copy_(source);
  for (const int d : {1, 0}) {
    if (stays(d)) continue;
    const at::Tensor target = d == 0 || stays(0)
                                  ? result
                                  : at::empty(with_plane(source.sizes(), result.size(-1)),
                                              source.options(), source.suggest_memory_format());
    fold(tabulated(resize, d), WindowFold::Sum, resize.direction, target.movedim(2 + d, -1),
         source.movedim(2 + d, -1));
    source = target;
  }
}

void run(const Resize& resize) {
  if (resize.result.numel() == 0) return;
  const bool nearest = resize.filter == Filter::Nearest || resize.filter == Filter::NearestExact;
  const at::ScalarType dtype = resize.source.scalar_type();
  const bool takes_bytes = resize.forward() && (nearest || resize.dims() == 2);
  check_dtype("upsample", dtype,
              (resize.antialias ? kFullFloats : kFloats) | (takes_bytes ? dtypes(at::kByte) : 0));
  if (resize.antialias || (dtype == at::kByte && !nearest)) return resize_each_axis(resize);
  Windows windows{{"windows", nearest                           ? "nearest"
                              : resize.filter == Filter::Linear ? "linear"
                                                                : "cubic"}};
  for (int d = 0; d < resize.dims(); ++d) {
    windows.axes.push_back(nearest ? nearest_axis(resize, d) : polynomial_axis(resize, d));
  }
  fold(windows, nearest ? WindowFold::Copy : WindowFold::Sum, resize.direction, resize.result,
       resize.source);
}

template <class Forward, class Backward>
void add_mode(torch::Library& library, const std::string& name, Filter filter) {
  const auto kernel = [filter, antialias = name.ends_with("_aa")](Direction direction) {
    return [=](auto& op, const at::Tensor& source, auto... arguments) {
      Resize resize{filter, antialias, direction, op.output, source};
      (resize.take(arguments), ...);
      run(resize);
    };
  };
  structured_as<Forward>(library, name, "out", kernel(Direction::Forward));
  structured_as<Backward>(library, name + "_backward", "grad_input", kernel(Direction::Backward));
}

#define TORCH_EXT_MODE(name, filter)                                                      \
  add_mode<at::meta::structured_##name, at::meta::structured_##name##_backward>(m, #name, \
                                                                                Filter::filter)

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  TORCH_EXT_MODE(upsample_nearest1d, Nearest);
  TORCH_EXT_MODE(upsample_nearest2d, Nearest);
  TORCH_EXT_MODE(upsample_nearest3d, Nearest);
  TORCH_EXT_MODE(_upsample_nearest_exact1d, NearestExact);
  TORCH_EXT_MODE(_upsample_nearest_exact2d, NearestExact);
  TORCH_EXT_MODE(_upsample_nearest_exact3d, NearestExact);
  TORCH_EXT_MODE(upsample_linear1d, Linear);
  TORCH_EXT_MODE(upsample_bilinear2d, Linear);
  TORCH_EXT_MODE(upsample_trilinear3d, Linear);
  TORCH_EXT_MODE(upsample_bicubic2d, Cubic);
  TORCH_EXT_MODE(_upsample_bilinear2d_aa, Linear);
  TORCH_EXT_MODE(_upsample_bicubic2d_aa, Cubic);
  TORCH_EXT_IF_LANCZOS(TORCH_EXT_MODE(_upsample_lanczos2d_aa, Lanczos);)
}

}  // namespace
}  // namespace torch_ext::ops
