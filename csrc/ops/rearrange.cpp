// Operators that put elements in another order: flip, cat, channel_shuffle, roll, repeat_interleave
// and the gradient of unfold.
#include <ATen/ATen.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/IndexKernel.h>
#include <ATen/native/UnfoldBackward.h>

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/indirect.h"
#include "csrc/kernels/join.h"
#include "csrc/kernels/scan.h"
#include "csrc/ops/copy.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/structured.h"

namespace torch_ext::ops {
namespace {

// ATen's front end has given the output negative strides. The engine wants them on the input.
void flip(at::TensorIterator& iter, bool /*quantized*/) {
  kernels::Loop loop = kernels::loop_of(iter);
  loop.operands.pop_back();  // A dummy that kept the flipped dimensions from merging.
  for (int d = 0; d < loop.rank(); ++d) {
    if (loop.operands[0].strides[d] >= 0) continue;
    const int64_t size = loop.sizes[d];
    loop.narrow(d, size - 1, size);
    for (kernels::Operand& operand : loop.operands) operand.strides[d] *= -1;
  }
  kernels::copy(std::move(loop));
}

void cat(const at::Tensor& result, const at::ITensorListRef& tensors, int64_t dim) {
  for (const at::Tensor& tensor : tensors) {
    kernels::check_same_device(result.device(), tensor.device());
  }
  if (result.numel() == 0) return;
  TORCH_EXT_IF_NAMED(const at::NoNamesGuard no_names;)
  dim = at::maybe_wrap_dim(dim, result.dim());
  std::vector<kernels::Placed> placed;
  int64_t start = 0;
  for (const at::Tensor& tensor : tensors) {
    if (tensor.numel() == 0) continue;
    placed.push_back({&tensor, std::exchange(start, start + tensor.size(dim))});
  }
  for (const auto& [part, first] : kernels::join_small(result, dim, placed)) {
    copy_on_device(result.narrow(dim, first, part->size(dim)), *part);
  }
}

// ATen's composite copies twice where channels are last.
at::Tensor channel_shuffle(const at::Tensor& self, int64_t groups) {
  TORCH_CHECK(self.dim() > 2,
              "channel_shuffle expects input with > 2 dims, but got input with sizes ",
              self.sizes());
  TORCH_CHECK(groups > 0, "Number of groups to divide channels in must be positive, but got ",
              groups);
  TORCH_CHECK(self.size(1) % groups == 0, "Number of channels must be divisible by groups. Got ",
              self.size(1), " channels and ", groups, " groups.");
  if (self.numel() == 0) return self.alias();
  check_dtype("channel_shuffle", self.scalar_type(), kNumbers | kBools);
  at::Tensor result = at::empty_like(self, self.suggest_memory_format());
  TORCH_EXT_IF_NAMED(const at::NoNamesGuard unnamed;)
  result.unflatten(1, {-1, groups}).copy_(self.unflatten(1, {groups, -1}).transpose(1, 2));
  return result;
}

// Copies the two parts of each shifted dimension straight to their places.
void copy_rolled(const at::Tensor& to, const at::Tensor& from, at::IntArrayRef shifts,
                 at::IntArrayRef dims) {
  if (to.numel() == 0) return;
  if (dims.empty()) return void(to.copy_(from));
  const int64_t size = from.size(dims[0]);
  const int64_t shift = (shifts[0] % size + size) % size;
  const auto place = [&](int64_t target, int64_t source, int64_t length) {
    copy_rolled(to.narrow(dims[0], target, length), from.narrow(dims[0], source, length),
                shifts.slice(1), dims.slice(1));
  };
  place(shift, 0, size - shift);
  place(0, size - shift, shift);
}

// ATen passes over the data once for each dimension. Shifting an image takes one pass here.
at::Tensor roll(const at::Tensor& self, at::IntArrayRef shifts, at::IntArrayRef dims) {
  if (dims.size() != 2 || shifts.size() != 2 || self.dim() < 2 || self.numel() == 0 ||
      at::maybe_wrap_dim(dims[0], self.dim()) == at::maybe_wrap_dim(dims[1], self.dim()) ||
      !self.is_contiguous()) {
    return at::native::roll(self, shifts, dims);
  }
  at::Tensor result = at::empty_like(self);
  copy_rolled(result, self, shifts, dims);
  return result;
}

// Writes each position where its repeats start. Reports a fault unless the counts are valid and
// their running sums, `ends`, reach `total`.
void mark_starts(const at::Tensor& marks, const at::Tensor& counts, const at::Tensor& ends,
                 int64_t total) {
  kernels::Loop loop = kernels::loop_of({marks[0].expand_as(counts)});
  loop.operands[0].reach = (marks.numel() - 1) * marks.element_size();
  loop.add_index({1}, marks.scalar_type());
  loop.operands.append(kernels::loop_of({counts, ends}, /*outputs=*/0).operands);
  loop.add_index({-1}, at::kLong);
  loop.operands.back().origin = counts.numel() - 1;
  loop.operands.push_back(kernels::constant(total));
  kernels::copy_indirect({"rearrange", "repeat_interleave", kernels::Function::kFaults},
                         std::move(loop), 0);
}

at::Tensor repeat_interleave(const at::Tensor& counts, std::optional<int64_t> total) {
  TORCH_CHECK(counts.dim() == 1, "repeat_interleave only accept 1D vector as repeat");
  TORCH_CHECK(is_among(counts.scalar_type(), kIndices), "repeats has to be Long or Int tensor");
  if (counts.numel() == 0) return at::empty({0}, counts.options());
  const at::Tensor ends = counts.cumsum(0);
  if (total) {
    TORCH_CHECK(*total >= 0, "output_size can not be negative, but got ", *total);
  } else {
    const at::Tensor facts = at::stack({ends[-1], counts.min()}).cpu();
    TORCH_CHECK(facts[1].item<int64_t>() >= 0, "repeats can not be negative");
    total = facts[0].item<int64_t>();
  }
  at::Tensor result = at::zeros({std::max<int64_t>(*total, 1)}, counts.options());
  mark_starts(result, counts, ends, *total);
  // A running maximum carries each mark to the next.
  kernels::Loop loop = kernels::loop_of({result, result});
  loop.operands.push_back(kernels::constant(0, kernels::Role::Side));
  kernels::scan({{"extremes", "max"}, result.scalar_type(), result.scalar_type()}, std::move(loop));
  return result.resize_({*total});
}

// Spreads overlapping windows over layers in which they do not overlap, and sums the layers. A
// layer takes one window, or the same `step` elements of every window, whichever needs fewer.
void unfold_backward(at::Tensor& result, const at::Tensor& gradient, int64_t dim, int64_t size,
                     int64_t step) {
  check_dtype("unfold_backward", gradient.scalar_type(), kNumbers | kBools);
  if (gradient.numel() == 0) return;
  dim = at::maybe_wrap_dim(dim, result.dim());
  const int64_t windows = gradient.size(dim);
  const int64_t whole = size / step;
  const int64_t stretches = (size + step - 1) / step;
  at::DimVector sizes(result.sizes());
  sizes.insert(sizes.begin(), std::min(windows, stretches));
  const at::Tensor layers = at::zeros(sizes, result.options());
  const at::Tensor places = layers.unfold(dim + 1, size, step);
  if (windows <= stretches) {
    places.diagonal(0, 0, dim + 1).movedim(-1, dim).copy_(gradient);
  } else {
    const auto in_stretches = [&](const at::Tensor& tensor) {
      return tensor.slice(-1, 0, whole * step).unflatten(-1, {whole, step});
    };
    in_stretches(places).diagonal(0, 0, -2).transpose(-1, -2).copy_(in_stretches(gradient));
    places[-1].slice(-1, whole * step).copy_(gradient.slice(-1, whole * step));
  }
  at::sum_out(result, layers, 0, false, result.scalar_type());
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("flip", TORCH_FN(at::native::flip));
  structured<at::meta::structured_cat>(
      m, "cat", "cat.out",
      [](auto& op, const auto& tensors, int64_t dim) { cat(op.output, tensors, dim); });
  add_kernel(m, "channel_shuffle", channel_shuffle);
  m.impl("roll", TORCH_FN(roll));
  m.impl("repeat_interleave.Tensor", TORCH_FN(repeat_interleave));
  m.impl("unfold_backward", TORCH_FN(at::native::unfold_backward));
}

}  // namespace
}  // namespace torch_ext::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(flip_stub, &torch_ext::ops::flip)
REGISTER_PRIVATEUSE1_DISPATCH(unfold_backward_stub, &torch_ext::ops::unfold_backward)
}  // namespace at::native
