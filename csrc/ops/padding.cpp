// Reflection and replication padding. ATen builds the other modes from fills and copies.
#include <ATen/ATen.h>
#include <ATen/MemoryOverlap.h>

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/indirect.h"
#include "csrc/kernels/order.h"
#include "csrc/kernels/tuning.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/structured.h"

namespace torch_ext::ops {
namespace {

using kernels::Loop;

enum Mode : uint8_t { kReflect, kReplicate };

const char* name_of(Mode mode) {
  return mode == kReflect ? "reflection_pad" : "replication_pad";
}

// The positions of a padded dimension that lie over the input are [begin, end). Negative padding
// crops, so there may be none.
struct Interior {
  Interior(int64_t before, int64_t input_size, int64_t padded_size)
      : begin(std::clamp<int64_t>(before, 0, padded_size)),
        end(std::clamp<int64_t>(before + input_size, 0, padded_size)) {}

  int64_t begin;
  int64_t end;
};

// ATen's meta functions cover only some of the ranks and directions.
template <Mode kMode, int kDims>
at::DimVector padded_sizes(const at::Tensor& self, at::IntArrayRef padding) {
  TORCH_CHECK(padding.size() == 2 * kDims, "padding size is expected to be ", 2 * kDims,
              ", but got: ", padding.size());
  const int64_t batches = self.dim() - kDims - 1;
  TORCH_CHECK(
      (batches == 0 || batches == 1) && c10::multiply_integers(self.sizes().slice(batches)) > 0,
      name_of(kMode), ": expected ", kDims + 1,
      " nonempty dimensions after an optional batch, but got ", self.sizes());
  at::DimVector sizes(self.sizes());
  for (int d = 0; d < kDims; ++d) {
    int64_t& size = sizes[self.dim() - 1 - d];
    const int64_t before = padding[2 * d];
    const int64_t after = padding[2 * d + 1];
    TORCH_CHECK(kMode != kReflect || std::max(before, after) < size,
                "Padding size should be less than the corresponding input dimension, but got: "
                "padding (",
                before, ", ", after, ") at dimension ", self.dim() - 1 - d, " of input ",
                self.sizes());
    size += before + after;
  }
  return sizes;
}

struct Reflection2d : OwnMeta {
  void meta(const at::Tensor& self, at::IntArrayRef padding) {
    const at::DimVector sizes = padded_sizes<kReflect, 2>(self, padding);
    TORCH_CHECK(sizes.end()[-1] >= 1 || sizes.end()[-2] >= 1, "input ", self.sizes(),
                " is too small for the padding ", padding);
    shape(sizes, self);
  }
};

template <Mode kMode, int kDims>
struct Backward : OwnMeta {
  void meta(const at::Tensor& /*gradient*/, const at::Tensor& self, at::IntArrayRef padding) {
    padded_sizes<kMode, kDims>(self, padding);
    shape(self.sizes(), self);
  }
};

// The CPU's result keeps the input's memory format.
void restride(const at::Tensor& result, const at::Tensor& self) {
  const at::MemoryFormat format = self.suggest_memory_format();
  if (format != at::MemoryFormat::Contiguous) result.resize_(result.sizes(), format);
  at::assert_no_internal_overlap(result);
}

// The loop's first dimensions are the padded ones, in which the input has not yet been displaced.
void gather(Mode mode, Loop loop) {
  if (loop.numel() == 0) return;
  kernels::sort_and_merge(loop, 0, loop.rank(), 0);
  kernels::copy_indirect({"rearrange", name_of(mode), kernels::Function::kMovesOnly},
                         std::move(loop), 1);
}

void pad(Mode mode, const at::Tensor& result, at::Tensor self, at::IntArrayRef padding) {
  check_dtype(name_of(mode), self.scalar_type(), kNumbers);
  if (result.numel() == 0) return;
  if (result.is_alias_of(self)) self = self.clone();
  restride(result, self);
  const int dims = static_cast<int>(padding.size() / 2);
  const Loop input = kernels::loop_of({self}, /*outputs=*/0);
  const kernels::Operand& data = input.operands[0];
  Loop loop = kernels::loop_of({result});
  loop.operands.push_back(data);
  Loop middle = loop;

  const int64_t reach = input.extent(data, 0, dims).end - data.size();
  const bool narrow = std::max({reach, self.numel(), result.numel()}) <= INT32_MAX / 2 &&
                      std::ranges::all_of(padding, [](int64_t n) { return n > INT32_MIN / 2; });
  const at::ScalarType position = narrow ? at::kInt : at::kLong;
  loop.operands[1].reach = reach;
  for (int d = 0; d < dims; ++d) {
    loop.operands[1].strides[d] = 0;
    loop.add_counter(d, position);
    loop.operands.back().origin = -padding[2 * d];
    loop.operands.push_back(kernels::constant(at::Scalar(input.sizes[d] - 1), position));
    loop.operands.push_back(
        kernels::constant(at::Scalar(input.sizes[d] > 1 ? data.strides[d] : 0), position));
  }
  if (loop.numel() < kernels::tuning_of(*loop.device).piecewise_threshold) {
    return gather(mode, std::move(loop));
  }

  // Peels the borders off, one dimension after another. What remains is a plain copy.
  for (int d = dims - 1; d >= 0; --d) {
    const auto [begin, end] = Interior(padding[2 * d], input.sizes[d], loop.sizes[d]);
    for (const auto& [start, length] : {std::pair{int64_t{0}, begin}, {end, loop.sizes[d] - end}}) {
      Loop border = loop;
      border.narrow(d, start, length);
      gather(mode, std::move(border));
    }
    loop.narrow(d, begin, end - begin);
    middle.narrow(d, begin, end - begin);
    middle.operands[1].origin -= padding[2 * d] * data.strides[d];
  }
  kernels::sort_and_merge(middle, 0, middle.rank(), 0);
  kernels::copy(std::move(middle));
}

// Adds each region of the gradient to the part of `target` that it was made from. `padding` holds
// the dimensions that remain to be cut. The interior comes first, and may be copied instead.
void fold_back(Mode mode, const at::Tensor& target, const at::Tensor& gradient,
               at::IntArrayRef padding, bool overwrite) {
  if (padding.empty()) return void(overwrite ? target.copy_(gradient) : target.add_(gradient));
  const int64_t dim = -static_cast<int64_t>(padding.size() / 2);
  const int64_t before = padding[padding.size() - 2];
  const int64_t last = target.size(dim) - 1;
  const int64_t padded = gradient.size(dim);
  const auto [begin, end] = Interior(before, last + 1, padded);
  const auto place = [&](const at::Tensor& region, int64_t start, bool is_interior) {
    fold_back(mode, target.narrow(dim, start, region.size(dim)), region,
              padding.slice(0, padding.size() - 2), overwrite && is_interior);
  };
  const auto fold = [&](int64_t start, int64_t length, int64_t edge) {
    const at::Tensor border = gradient.narrow(dim, start, length);
    if (mode == kReplicate) return place(length > 1 ? border.sum(dim, true) : border, edge, false);
    place(length > 1 ? border.flip(dim) : border, 2 * edge - (start + length - 1 - before), false);
  };
  if (begin < end) place(gradient.narrow(dim, begin, end - begin), begin - before, true);
  if (begin > 0) fold(0, begin, 0);
  if (end < padded) fold(end, padded - end, last);
}

template <Mode kMode, int kDims, class Forward>
void add_padding(torch::Library& library) {
  const std::string name = c10::str(name_of(kMode), kDims, "d");
  structured_as<Forward>(library, name, "out",
                         [](auto& op, const at::Tensor& self, at::IntArrayRef padding) {
                           pad(kMode, op.output, self, padding);
                         });
  structured_as<Backward<kMode, kDims>>(
      library, name + "_backward", "grad_input",
      [](auto& op, const at::Tensor& gradient, const at::Tensor& self, at::IntArrayRef padding) {
        const at::DimVector sizes = padded_sizes<kMode, kDims>(self, padding);
        TORCH_CHECK(gradient.sizes() == sizes && gradient.dtype() == self.dtype(), "Expected a ",
                    self.dtype(), " gradient of shape ", at::IntArrayRef(sizes), ", but got ",
                    gradient.dtype(), " and ", gradient.sizes());
        kernels::check_same_device(gradient.device(), self.device());
        check_dtype(name_of(kMode), self.scalar_type(), kInexact);
        restride(op.output, self);
        if (std::ranges::min(padding) < 0) op.output.zero_();
        fold_back(kMode, op.output, gradient, padding, /*overwrite=*/true);
      });
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  using namespace at::meta;
  add_padding<kReflect, 1, structured_reflection_pad1d>(m);
  add_padding<kReflect, 2, Reflection2d>(m);
  add_padding<kReflect, 3, structured_reflection_pad3d>(m);
  add_padding<kReplicate, 1, structured_replication_pad1d>(m);
  add_padding<kReplicate, 2, structured_replication_pad2d>(m);
  add_padding<kReplicate, 3, structured_replication_pad3d>(m);
}

}  // namespace
}  // namespace torch_ext::ops
