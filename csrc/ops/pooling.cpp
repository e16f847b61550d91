// Maximum and average pooling over sliding windows. ATen builds one dimension from two.
#include <ATen/ATen.h>
#include <ATen/native/Pool.h>
#include <c10/util/TypeCast.h>

#include "csrc/ops/windows.h"

namespace torch_ext::ops {
namespace {

using Sizes = at::IntArrayRef;

// A pool's arguments, each with one value for each dimension.
struct Pool {
  Pool(int64_t dims, Sizes kernel, Sizes stride, Sizes padding, Sizes dilation = 1)
      : dims(dims),
        kernel(spread("kernel_size", kernel)),
        stride(spread("stride", stride.empty() ? kernel : stride)),
        padding(spread("padding", padding)),
        dilation(spread("dilation", dilation)) {}

  at::DimVector spread(const char* name, Sizes values) const {
    TORCH_CHECK(values.size() == 1 || std::ssize(values) == dims, name,
                " must either be a single int, or a tuple of ", dims, " ints");
    return values.size() == 1 ? at::DimVector(dims, values[0]) : at::DimVector(values);
  }

  Windows windows() const {
    Windows windows{kernels::kSliding};
    for (int64_t d = 0; d < dims; ++d) {
      windows.axes.push_back(kernels::sliding_axis(kernel[d], stride[d], padding[d], dilation[d]));
    }
    return windows;
  }

  int64_t dims;
  at::DimVector kernel, stride, padding, dilation;
};

struct MaxPool3dMeta : at::impl::MetaBase {
  static at::DimVector pooled(const at::Tensor& self, const Pool& pool, bool ceil_mode) {
    TORCH_CHECK(self.dim() == 4 || self.dim() == 5,
                "non-empty 4D or 5D (batch mode) tensor expected for input");
    const Sizes in = plane_of(self, 3);
    const auto& [dims, k, s, p, d] = pool;
    std::array<int64_t, 3> out{};
    for (int a = 0; a < dims; ++a) {
      out.at(a) = at::native::pooling_output_shape(in[a], k[a], p[a], s[a], d[a], ceil_mode);
    }
    at::native::pool3d_shape_check(self, self.size(-4), k[0], k[1], k[2], s[0], s[1], s[2], p[0],
                                   p[1], p[2], d[0], d[1], d[2], in[0], in[1], in[2], out[0],
                                   out[1], out[2], "max_pool3d");
    return with_plane(self.sizes(), out);
  }

  // Channels stay last even without a batch.
  void shape(int64_t index, Sizes sizes, const at::Tensor& self, at::ScalarType dtype) {
    constexpr auto kLast = at::MemoryFormat::ChannelsLast3d;
    TORCH_EXT_IF_NAMED(const auto names = self.has_names() ? self.names() : at::DimnameList();
                       const at::NoNamesGuard unnamed;)
    const bool last = self.dim() == 5
                          ? self.suggest_memory_format() == kLast
                          : !self.is_contiguous() && self.unsqueeze(0).is_contiguous(kLast);
    const auto strides = last ? c10::get_channels_last_strides_3d(sizes) : std::vector<int64_t>();
    set_output_raw_strided(index, sizes, strides,
                           self.options().dtype(dtype) TORCH_EXT_IF_NAMED(, names));
  }
};

struct MaxPool3d : MaxPool3dMeta {
  void meta(const at::Tensor& self, Sizes kernel, Sizes stride, Sizes padding, Sizes dilation,
            bool ceil_mode) {
    const auto sizes = pooled(self, {3, kernel, stride, padding, dilation}, ceil_mode);
    shape(0, sizes, self, self.scalar_type());
    shape(1, sizes, self, at::kLong);
  }
};

struct MaxPool3dBackward : MaxPool3dMeta {
  void meta(const at::Tensor& gradient, const at::Tensor& self, Sizes kernel, Sizes stride,
            Sizes padding, Sizes dilation, bool ceil_mode, const at::Tensor& /*indices*/) {
    const auto sizes = pooled(self, {3, kernel, stride, padding, dilation}, ceil_mode);
    TORCH_CHECK(gradient.sizes() == sizes, "Expected a gradient of shape ", Sizes(sizes),
                ", but got ", gradient.sizes());
    shape(0, self.sizes(), self, self.scalar_type());
  }
};

template <int kDims, class Forward, class Backward>
void add_max_pool(torch::Library& library) {
  const std::string name = c10::str("max_pool", kDims, "d_with_indices");
  structured_as<Forward, 2>(library, name, "out",
                            [](auto& op, const at::Tensor& self, Sizes kernel, Sizes stride,
                               Sizes padding, Sizes dilation, bool /*ceil_mode*/) {
                              check_dtype("max_pool", self.scalar_type(), kReals);
                              fold(Pool(kDims, kernel, stride, padding, dilation).windows(),
                                   WindowFold::Maximum, Direction::Forward,
                                   {op.output, op.second_output}, self);
                            });
  structured_as<Backward>(library, name + "_backward", "grad_input",
                          [](auto& op, const at::Tensor& gradient, const at::Tensor& /*self*/,
                             Sizes kernel, Sizes stride, Sizes padding, Sizes dilation,
                             bool /*ceil_mode*/, const at::Tensor& indices) {
                            check_dtype("max_pool_backward", gradient.scalar_type(), kFloats);
                            fold(Pool(kDims, kernel, stride, padding, dilation).windows(),
                                 WindowFold::Maximum, Direction::Backward, op.output,
                                 {gradient, indices});
                          });
}

// Each window's sum, or its gradient, is rounded toward zero once.
void average_integers(const Pool& pool, Direction direction, const at::Tensor& result,
                      const at::Tensor& source, bool counts_padding,
                      std::optional<int64_t> divisor) {
  const bool forward = direction == Direction::Forward;
  const at::Tensor counts = at::full(plane_of(forward ? result : source, pool.dims),
                                     divisor.value_or(0), source.options());
  if (!divisor) {
    Pool counted = pool;
    at::DimVector sizes(plane_of(forward ? source : result, pool.dims));
    for (int64_t d = 0; counts_padding && d < pool.dims; ++d) {
      sizes[d] += 2 * std::exchange(counted.padding[d], 0);
    }
    fold(counted.windows(), WindowFold::Sum, Direction::Forward, counts,
         source.new_ones({}).expand(sizes));
  }
  fold(pool.windows(), WindowFold::Sum, direction, result,
       forward ? source : source.div(counts, "trunc"));
  if (forward) result.div_(counts, "trunc");
}

void average(const Pool& pool, Direction direction, const at::Tensor& result,
             const at::Tensor& source, bool counts_padding, std::optional<int64_t> divisor) {
  check_dtype("avg_pool", source.scalar_type(),
              dtypes(at::kLong, at::kFloat, at::kDouble) | (pool.dims == 2 ? kHalves : 0));
  if (source.scalar_type() == at::kLong) {
    return average_integers(pool, direction, result, source, counts_padding, divisor);
  }
  Windows windows = pool.windows();
  for (int64_t d = 0; d < pool.dims; ++d) {
    const int64_t given = divisor ? (d == 0 ? *divisor : 1) : 0;
    windows.axes[d].parameters.append({static_cast<int32_t>(counts_padding ? pool.padding[d] : 0),
                                       c10::checked_convert<int32_t>(given, "int32")});
  }
  fold(windows, WindowFold::Average, direction, result, source);
}

template <int kDims, class Forward, class Backward>
void add_average_pool(torch::Library& library) {
  const std::string name = c10::str("avg_pool", kDims, "d");
  structured_as<Forward>(library, name, "out",
                         [](auto& op, const at::Tensor& self, Sizes kernel, Sizes stride,
                            Sizes padding, bool /*ceil_mode*/, auto... divisor) {
                           average({kDims, kernel, stride, padding}, Direction::Forward, op.output,
                                   self, divisor...);
                         });
  structured_as<Backward>(
      library, name + "_backward", "grad_input",
      [](auto& op, const at::Tensor& gradient, const at::Tensor& /*self*/, Sizes kernel,
         Sizes stride, Sizes padding, bool /*ceil_mode*/, auto... divisor) {
        average({kDims, kernel, stride, padding}, Direction::Backward, op.output, gradient,
                divisor...);
      });
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  using namespace at::meta;
  add_max_pool<2, structured_max_pool2d_with_indices, structured_max_pool2d_with_indices_backward>(
      m);
  add_max_pool<3, MaxPool3d, MaxPool3dBackward>(m);
  add_average_pool<2, structured_avg_pool2d, structured_avg_pool2d_backward>(m);
  add_average_pool<3, structured_avg_pool3d, structured_avg_pool3d_backward>(m);
}

}  // namespace
}  // namespace torch_ext::ops
