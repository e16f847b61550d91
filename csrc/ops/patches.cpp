// im2col and col2im, which are F.unfold and F.fold.
#include <ATen/ATen.h>
#include <ATen/native/im2col_shape_check.h>

#include "csrc/ops/windows.h"

namespace torch_ext::ops {
namespace {

using Sizes = at::IntArrayRef;

struct Patches {
  Sizes kernel, dilation, padding, stride;

  void check(const char* name, const at::Tensor& self) const {
    for (const Sizes pair : {kernel, dilation, padding, stride}) {
      TORCH_CHECK(pair.size() == 2, name, ": expected two values for each argument, but got ",
                  pair);
    }
    check_dtype(name, self.scalar_type(), kInexact | kBools);
  }

  int64_t count(int d, int64_t size) const {
    return (size + 2 * padding[d] - dilation[d] * (kernel[d] - 1) - 1) / stride[d] + 1;
  }

  // Columns as (..., channel, tap's row, tap's column, patch's row, patch's column).
  at::Tensor unflattened(const at::Tensor& columns, Sizes image) const {
    return columns.unflatten(-2, {columns.size(-2) / (kernel[0] * kernel[1]), kernel[0], kernel[1]})
        .unflatten(-1, {count(0, image[0]), count(1, image[1])});
  }
};

struct ToColumns : OwnMeta {
  void meta(const at::Tensor& self, Sizes k, Sizes d, Sizes p, Sizes s) {
    const Patches patches{k, d, p, s};
    patches.check("im2col", self);
    at::native::im2col_shape_check(self, {}, k[0], k[1], d[0], d[1], p[0], p[1], s[0], s[1]);
    at::DimVector sizes(self.sizes().slice(0, self.dim() - 1));
    sizes.end()[-2] *= k[0] * k[1];
    sizes.back() = patches.count(0, self.size(-2)) * patches.count(1, self.size(-1));
    shape(sizes, self);
  }
};

struct FromColumns : OwnMeta {
  void meta(const at::Tensor& self, Sizes image, Sizes k, Sizes d, Sizes p, Sizes s) {
    TORCH_CHECK(image.size() == 2, "col2im: expected two values for output_size, but got ", image);
    Patches{k, d, p, s}.check("col2im", self);
    at::native::col2im_shape_check(self, {}, image[0], image[1], k[0], k[1], d[0], d[1], p[0], p[1],
                                   s[0], s[1]);
    at::DimVector sizes(self.sizes().slice(0, self.dim() - 1));
    sizes.back() /= k[0] * k[1];
    sizes.append(image.begin(), image.end());
    shape(sizes, self);
  }
};

// The columns are a view of the padded image.
void im2col(const at::Tensor& result, const at::Tensor& self, const Patches& patches) {
  if (result.numel() == 0) return;
  const Sizes p = patches.padding;
  const at::Tensor image = p[0] == 0 && p[1] == 0 && !result.is_alias_of(self)
                               ? self
                               : at::constant_pad_nd(self, {p[1], p[1], p[0], p[0]});
  const at::Tensor columns = patches.unflattened(result, plane_of(self, 2));
  at::DimVector strides(image.strides().slice(0, image.dim() - 2));
  for (const Sizes steps : {patches.dilation, patches.stride}) {
    strides.append({steps[0] * image.stride(-2), steps[1] * image.stride(-1)});
  }
  columns.copy_(image.as_strided(columns.sizes(), strides));
}

void col2im(const at::Tensor& result, const at::Tensor& self, const Patches& patches) {
  const at::Tensor columns =
      patches.unflattened(result.is_alias_of(self) ? self.clone() : self, plane_of(result, 2));
  Windows windows{kernels::kSliding};
  for (int d = 0; d < 2; ++d) {
    windows.axes.push_back(kernels::sliding_axis(patches.kernel[d], patches.stride[d],
                                                 patches.padding[d], patches.dilation[d]));
    windows.axes[d].tap_stride = columns.stride(d - 4);
  }
  fold(windows, WindowFold::Sum, Direction::Backward, result, columns.select(-4, 0).select(-3, 0));
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  structured_as<ToColumns>(m, "im2col", "out", [](auto& op, const at::Tensor& self, auto... sizes) {
    im2col(op.output, self, {sizes...});
  });
  structured_as<FromColumns>(m, "col2im", "out",
                             [](auto& op, const at::Tensor& self, Sizes /*image*/, auto... sizes) {
                               col2im(op.output, self, {sizes...});
                             });
}

}  // namespace
}  // namespace torch_ext::ops
