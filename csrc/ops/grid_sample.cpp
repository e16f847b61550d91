// grid_sample. ATen builds affine_grid from a matrix product.
#include <ATen/ATen.h>
#include <ATen/OpMathType.h>
#include <ATen/native/GridSamplerUtils.h>

#include "csrc/kernels/elementwise.h"
#include "csrc/ops/places.h"
#include "csrc/ops/windows.h"

namespace torch_ext::ops {
namespace {

struct Mode {
  const char* function;
  int64_t taps;
};

// In the order of ATen's GridSamplerInterpolation.
constexpr std::array<Mode, 3> kModes{{{"grid_linear", 2}, {"grid_nearest", 1}, {"grid_cubic", 4}}};

class Sampler {
 public:
  Sampler(int dims, const at::Tensor& input, const at::Tensor& grid, int64_t mode, int64_t padding,
          bool aligned)
      : dims_(dims), input_(input), grid_(grid), padding_(padding), aligned_(aligned ? 1 : 0) {
    at::native::check_grid_sampler_common(input, grid);
    TORCH_CHECK(input.dim() == dims + 2 && grid.dim() == dims + 2, "grid_sampler(): expected ",
                dims + 2,
                "D input and grid with same number of dimensions, but got input with sizes ",
                input.sizes(), " and grid with sizes ", grid.sizes());
    TORCH_CHECK(mode >= 0 && mode <= 2 && padding >= 0 && padding <= 2,
                "grid_sampler(): unknown interpolation or padding mode");
    check_dtype("grid_sampler", input.scalar_type(), kFloats);
    TORCH_CHECK(grid.dtype() == input.dtype(), "grid_sampler(): expected a ", input.dtype(),
                " grid, but got ", grid.dtype());
    mode_ = kModes.at(mode);
    TORCH_CHECK(dims == 2 || mode_.taps < 4 || runtime::kGridSampleHasCubicVolumes,
                "grid_sampler(): bicubic interpolation only supports 4D input");
    sizes_ = with_plane(input.sizes(), grid.sizes().slice(1, dims));
  }

  // The samples, or their derivatives by one axis's coordinate.
  at::Tensor sample(at::ScalarType dtype, int differentiated = -1) const {
    at::Tensor result = input_.new_empty(sizes_, dtype);
    Windows windows{{"grid", mode_.function}};
    for (int d = 0; d < dims_; ++d) {
      windows.axes.push_back({{0, 0, static_cast<double>(input_.size(2 + d))},
                              mode_.taps,
                              {padding_, aligned_, d == differentiated ? 1 : 0}});
      windows.steering.push_back(coordinates(grid_, d).unsqueeze(1).expand(sizes_));
    }
    fold(windows, mode_.taps == 1 ? WindowFold::Copy : WindowFold::Sum, Direction::Forward, result,
         input_);
    return result;
  }

  void check_gradient(const at::Tensor& gradient) const {
    TORCH_CHECK(gradient.sizes() == sizes_ && gradient.dtype() == input_.dtype(), "Expected a ",
                input_.dtype(), " gradient of shape ", at::IntArrayRef(sizes_), ", but got ",
                gradient.dtype(), " and ", gradient.sizes());
  }

  at::Tensor grid_gradient(const at::Tensor& gradient) const {
    at::Tensor result = grid_.new_empty(grid_.sizes());
    if (mode_.taps == 1) return result.zero_();
    for (int d = 0; d < dims_; ++d) {
      coordinates(result, d).copy_(sample(wide(), d).mul_(gradient).sum(1));
    }
    return result;
  }

  // Any window may cover any element, so this scatters, one tap of every window at a time.
  at::Tensor input_gradient(const at::Tensor& gradient) const {
    const at::Tensor result = input_.new_zeros(input_.sizes(), wide());
    if (gradient.numel() == 0) return result.to(input_.scalar_type());
    at::DimVector strides(result.strides());
    Places places{{"grid_sampler_backward", 0, Bounds::kSkips}};
    std::vector<std::array<at::Tensor, 2>> taps;
    for (int d = 0; d < dims_; ++d) {
      places.axes.push_back({result.size(2 + d), std::exchange(strides[2 + d], 0)});
      taps.push_back(taps_along(d));
    }
    places.view = result.as_strided(sizes_, strides);
    places.indices.resize(dims_);
    const auto spread = [&](const auto& self, int d, const at::Tensor& weight) -> void {
      if (d == dims_) return write(places, gradient * weight, Combine::Sum);
      const auto& [weights, elements] = taps[d];
      for (int64_t j = 0; j < mode_.taps; ++j) {
        places.indices[d] = elements[j];
        self(self, d + 1, d == 0 ? weights[j] : weight * weights[j]);
      }
    };
    spread(spread, 0, {});
    return result.to(input_.scalar_type());
  }

 private:
  at::ScalarType wide() const { return at::toOpMathType(input_.scalar_type()); }

  // A grid lists the last axis first.
  at::Tensor coordinates(const at::Tensor& grid, int d) const {
    return grid.select(-1, dims_ - 1 - d);
  }

  // The weight and the element of each tap. Both broadcast over the channels.
  std::array<at::Tensor, 2> taps_along(int d) const {
    const at::Tensor points = coordinates(grid_, d).unsqueeze(1);
    at::DimVector sizes{mode_.taps};
    sizes.append(points.sizes().begin(), points.sizes().end());
    const std::array taps{points.new_empty(sizes, wide()), points.new_empty(sizes, at::kInt)};
    kernels::Loop loop = kernels::loop_of({taps[0], taps[1], points.expand(sizes)}, /*outputs=*/2);
    loop.add_counter(loop.rank() - 1, at::kInt);
    loop.operands.append({kernels::constant(at::Scalar(input_.size(2 + d)), at::kInt),
                          kernels::constant(padding_), kernels::constant(aligned_)});
    kernels::elementwise({"grid", mode_.function, kernels::Function::kUnpacked}, wide(),
                         std::move(loop));
    return taps;
  }

  int dims_;
  const at::Tensor& input_;
  const at::Tensor& grid_;
  int32_t padding_;
  int32_t aligned_;
  Mode mode_{};
  at::DimVector sizes_;
};

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  for (const int dims : {2, 3}) {
    const std::string name = c10::str("grid_sampler_", dims, "d");
    add_kernel(
        m, name,
        [dims](const at::Tensor& input, const at::Tensor& grid, int64_t mode, int64_t padding,
               bool aligned) {
          return Sampler(dims, input, grid, mode, padding, aligned).sample(input.scalar_type());
        });
    add_kernel(m, name + "_backward",
               [dims](const at::Tensor& gradient, const at::Tensor& input, const at::Tensor& grid,
                      int64_t mode, int64_t padding, bool aligned, std::array<bool, 2> wanted) {
                 const Sampler sampler(dims, input, grid, mode, padding, aligned);
                 sampler.check_gradient(gradient);
                 return std::tuple(wanted[0] ? sampler.input_gradient(gradient) : at::Tensor(),
                                   wanted[1] ? sampler.grid_gradient(gradient) : at::Tensor());
               });
  }
}

}  // namespace
}  // namespace torch_ext::ops
