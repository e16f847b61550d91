// Pooling to a given size, adaptive or fractional, and unpooling.
#include <ATen/ATen.h>
#include <ATen/native/AdaptivePooling.h>
#include <ATen/native/FractionalMaxPooling.h>

#include "csrc/ops/reductions.h"
#include "csrc/ops/windows.h"

namespace torch_ext::ops {
namespace {

using Sizes = at::IntArrayRef;

kernels::WindowAxis adaptive_axis(int64_t elements, int64_t windows) {
  // Rounded up, 64 bits of the ratio's fraction give the exact floor of every 32-bit multiple.
  const auto fraction = static_cast<uint64_t>(
      ((static_cast<__uint128_t>(elements % windows) << 64) + windows - 1) / windows);
  const double step = static_cast<double>(elements) / windows;
  const double spill = elements % windows == 0 ? 0 : 1;
  return {{step, -spill, step - 1 + spill},
          elements / windows + (elements % windows == 0 ? 0 : 2),
          {static_cast<int32_t>(elements / windows), static_cast<int32_t>(fraction >> 32),
           static_cast<int32_t>(fraction)}};
}

void adapt(int64_t dims, WindowFold how, Direction direction, at::TensorList results,
           at::TensorList sources) {
  const bool empty = results[0].numel() == 0;
  if (!empty || dims == 3) check_dtype("adaptive_pool", sources[0].scalar_type(), kFloats);
  if (empty) return;
  const bool forward = direction == Direction::Forward;
  const Sizes elements = plane_of((forward ? sources : results)[0], dims);
  const Sizes pooled = plane_of((forward ? results : sources)[0], dims);
  // A whole plane is a reduction, whose engine loads wide words along it.
  if (forward && how == WindowFold::Maximum && c10::multiply_integers(pooled) == 1) {
    constexpr std::array<int64_t, 3> kLast{-1, -2, -3};
    return find_extremes("pool_maximum", /*located=*/true, {results[1], results[0]}, sources[0],
                         Sizes(kLast).slice(0, dims), /*keepdim=*/true);
  }
  Windows windows{{"windows", "adaptive"}};
  for (int64_t d = 0; d < dims; ++d) windows.axes.push_back(adaptive_axis(elements[d], pooled[d]));
  fold(windows, how, direction, results, sources);
}

void check_planes(const char* name, const at::Tensor& self, int64_t dims, int64_t nonempty) {
  TORCH_CHECK(self.dim() == dims + 1 || self.dim() == dims + 2, name, dims, "d(): Expected ",
              dims + 1, "D or ", dims + 2, "D tensor, but got ", self.sizes());
  TORCH_CHECK(c10::multiply_integers(plane_of(self, nonempty)) > 0, name, dims,
              "d(): Expected input to have non-zero size for non-batch dimensions, but got ",
              self.sizes());
}

// Of these operators, the CPU's two-dimensional ones keep channels last.
at::MemoryFormat format_of(const at::Tensor& self, int64_t dims) {
  return dims == 2 ? self.suggest_memory_format() : at::MemoryFormat::Contiguous;
}

template <int kDims>
struct AdaptiveAverage : OwnMeta {
  void meta(const at::Tensor& self, Sizes plane) {
    TORCH_CHECK(plane.size() == kDims, "adaptive_avg_pool: output_size must be ", kDims);
    check_planes("adaptive_avg_pool", self, kDims, kDims == 2 ? 2 : self.dim() - 1);
    shape(with_plane(self.sizes(), plane), self, format_of(self, kDims));
  }
};

template <int kDims>
struct AdaptiveAverageBackward : OwnMeta {
  void meta(const at::Tensor& gradient, const at::Tensor& self) {
    at::native::adaptive_pool_empty_output_check(gradient, "adaptive_avg_pool_backward");
    check_planes("adaptive_avg_pool_backward", self, kDims, 0);
    shape(self.sizes(), self, format_of(self, kDims));
  }
};

template <int kDims, class Maximum, class MaximumBackward>
void add_adaptive(torch::Library& library, const char* backward_out_name) {
  const std::string average = c10::str("adaptive_avg_pool", kDims, "d");
  structured<AdaptiveAverage<kDims>>(library, ("_" + average).c_str(), (average + ".out").c_str(),
                                     [](auto& op, const at::Tensor& self, Sizes /*plane*/) {
                                       adapt(kDims, WindowFold::Average, Direction::Forward,
                                             op.output, self);
                                     });
  structured<AdaptiveAverageBackward<kDims>>(
      library, ("_" + average + "_backward").c_str(), backward_out_name,
      [](auto& op, const at::Tensor& gradient, const at::Tensor& /*self*/) {
        adapt(kDims, WindowFold::Average, Direction::Backward, op.output, gradient);
      });
  const std::string maximum = c10::str("adaptive_max_pool", kDims, "d");
  structured_as<Maximum, 2>(
      library, maximum, "out", [](auto& op, const at::Tensor& self, Sizes /*plane*/) {
        adapt(kDims, WindowFold::Maximum, Direction::Forward, {op.output, op.second_output}, self);
      });
  structured_as<MaximumBackward>(library, maximum + "_backward", "grad_input",
                                 [](auto& op, const at::Tensor& gradient,
                                    const at::Tensor& /*self*/, const at::Tensor& indices) {
                                   adapt(kDims, WindowFold::Maximum, Direction::Backward, op.output,
                                         {gradient, indices});
                                 });
}

struct Fractional3dBackward : OwnMeta {
  void meta(const at::Tensor& gradient, const at::Tensor& self, Sizes /*kernel*/, Sizes plane,
            const at::Tensor& /*indices*/) {
    check_planes("fractional_max_pool_backward", self, 3, 0);
    TORCH_CHECK(plane_of(gradient, 3) == plane, "Expected a gradient with planes of shape ", plane,
                ", but got ", gradient.sizes());
    shape(self.sizes(), self);
  }
};

template <int kDims, class Forward, class Backward>
void add_fractional(torch::Library& library) {
  const std::string name = c10::str("fractional_max_pool", kDims, "d");
  structured_as<Forward, 2>(
      library, name, "output",
      [](auto& op, const at::Tensor& self, Sizes kernel, Sizes /*plane*/,
         const at::Tensor& random) {
        at::native::fractional_max_pool_check_shape<kDims>(self, random);
        if (op.output.numel() == 0) return;
        check_dtype("fractional_max_pool", self.scalar_type(), kFloats);
        const at::Tensor used =
            self.dim() == kDims + 1 ? random[0] : random.slice(0, 0, self.size(0));
        Windows windows{{"windows", "fractional"}};
        for (int d = 0; d < kDims; ++d) {
          const auto size = static_cast<double>(self.size(d - kDims));
          windows.axes.push_back({{0, 0, size}, kernel[d], {static_cast<int32_t>(kernel[d])}});
          // In two dimensions the width's number comes first.
          const at::Tensor own = used.select(-1, kDims == 2 ? 1 - d : d);
          windows.steering.push_back(
              own.reshape(with_plane(self.sizes(), at::DimVector(kDims, 1))).expand_as(op.output));
        }
        fold(windows, WindowFold::Maximum, Direction::Forward, {op.output, op.second_output}, self);
      });
  // Only the indices tell where the windows were.
  structured_as<Backward>(library, name + "_backward", "grad_input",
                          [](auto& op, const at::Tensor& gradient, const at::Tensor& /*self*/,
                             Sizes /*kernel*/, Sizes /*plane*/, const at::Tensor& indices) {
                            scatter_in_planes(
                                {"fractional_max_pool_backward", kernels::kIndexOutOfRange}, kDims,
                                op.output, gradient, indices, Combine::Sum);
                          });
}

template <int kDims, class... Steps>
struct Unpool : OwnMeta {
  void meta(const at::Tensor& self, const at::Tensor& /*indices*/, Sizes plane, Steps... steps) {
    TORCH_CHECK(plane.size() == kDims && ((steps.size() == kDims) && ...),
                "There should be exactly ", kDims, " elements in output_size, stride and padding");
    check_planes("max_unpooling", self, kDims, self.dim() - 1);
    if constexpr (kDims == 3) {
      const Sizes stride = std::get<0>(std::tie(steps...));
      TORCH_CHECK(std::ranges::min(stride) > 0, "strides should be greater than zero, but got ",
                  stride);
    }
    shape(with_plane(self.sizes(), plane), self, format_of(self, kDims));
  }
};

template <int kDims, class... Steps>
void add_unpool(torch::Library& library) {
  structured_as<Unpool<kDims, Steps...>>(
      library, c10::str("max_unpool", kDims, "d"), "out",
      [](auto& op, const at::Tensor& self, const at::Tensor& indices, auto... /*sizes*/) {
        scatter_in_planes({"max_unpool", kernels::kIndexOutOfRange}, kDims, op.output, self,
                          indices, Combine::Assign);
      });
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  using namespace at::meta;
  add_adaptive<2, structured_adaptive_max_pool2d, structured_adaptive_max_pool2d_backward>(
      m, "_adaptive_avg_pool2d_backward.out");
  add_adaptive<3, structured_adaptive_max_pool3d, structured_adaptive_max_pool3d_backward>(
      m, "adaptive_avg_pool3d_backward.grad_input");
  add_fractional<2, structured_fractional_max_pool2d, structured_fractional_max_pool2d_backward>(m);
  add_fractional<3, structured_fractional_max_pool3d, Fractional3dBackward>(m);
  add_unpool<2>(m);
  add_unpool<3, Sizes, Sizes>(m);
}

}  // namespace
}  // namespace torch_ext::ops
