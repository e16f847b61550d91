// segment_reduce, behind ATen's front ends.
#include <ATen/ATen.h>
#include <ATen/OpMathType.h>
#include <ATen/native/SegmentReduce.h>

#include "csrc/ops/register.h"
#include "csrc/ops/segments.h"
#include "csrc/ops/tensors.h"

namespace torch_ext::ops {
namespace {

using at::Tensor;
using at::native::ReductionType;
using Initial = std::optional<at::Scalar>;

Combine combine_of(ReductionType type) {
  if (type == ReductionType::MAX) return Combine::Maximum;
  if (type == ReductionType::MIN) return Combine::Minimum;
  return type == ReductionType::PROD ? Combine::Product : Combine::Sum;
}

// Segments along dimension `axis`, which is the last of `starts` and `ends`.
struct Cuts {
  Tensor starts;
  Tensor ends;
  int64_t axis;

  Tensor lengths() const { return ends - starts; }

  // With all dimensions after the axis as one.
  Tensor as_rows(const Tensor& tensor) const { return tensor.unsqueeze(-1).flatten(axis + 1); }

  Tensor fold(const Tensor& rows, const SegmentFold& how = {}) const {
    return fold_segments({rows, starts, ends}, how);
  }
};

Cuts by_lengths(const Tensor& lengths, int64_t axis) {
  const Tensor ends = lengths.cumsum(-1);
  return {ends - lengths, ends, axis};
}

Cuts by_offsets(const Tensor& offsets, int64_t axis) {
  return {offsets.slice(-1, 0, -1).contiguous(), offsets.slice(-1, 1), axis};
}

template <auto cut>
Tensor reduce(ReductionType type, const Tensor& data, const Tensor& sizes, int64_t axis,
              const Initial& initial) {
  check_dtype("segment_reduce", sizes.scalar_type(), kIndices);
  check_dtype("segment_reduce", data.scalar_type(), kFloats);
  const Cuts cuts = cut(sizes, axis);
  SegmentFold how{combine_of(type)};
  how.initial = initial.value_or(neutral_of(how.combine, data.scalar_type())).toDouble();
  if (type == ReductionType::MEAN) how.counts = cuts.lengths();
  const Tensor rows = cuts.fold(cuts.as_rows(data), how);
  if (type == ReductionType::MEAN && !initial)
    rows.masked_fill_(how.counts.eq(0).unsqueeze(-1), NAN);
  at::DimVector shape(data.sizes());
  shape[axis] = cuts.starts.size(-1);
  return rows.view(shape);
}

template <auto cut>
Tensor backward(const Tensor& gradient, const Tensor& output, const Tensor& data,
                ReductionType type, const Tensor& sizes, int64_t axis, const Initial& initial) {
  if (output.numel() == 0) return at::zeros_like(data);
  const Cuts cuts = cut(sizes, axis);
  const Tensor rows = cuts.as_rows(data);
  const Tensor positions = at::arange(data.size(axis), cuts.starts.options())
                               .expand(data.sizes().slice(0, axis + 1))
                               .contiguous();
  const Tensor owners =
      at::searchsorted(cuts.starts, positions, false, /*right=*/true).sub_(1).clamp_min_(0);
  const Tensor outside =
      positions.lt(cuts.starts.gather(-1, owners)) | positions.ge(cuts.ends.gather(-1, owners));
  const auto spread = [&](const Tensor& by_segment) {
    return by_segment.gather(-2, owners.unsqueeze(-1).expand_as(rows));
  };
  const auto count = [&](const Tensor& mask) { return spread(cuts.fold(mask.to(at::kFloat))); };

  Tensor result = spread(cuts.as_rows(gradient));
  if (type == ReductionType::MEAN) {
    result.div_(cuts.lengths().gather(-1, owners).unsqueeze(-1));
  } else if (type == ReductionType::PROD) {
    // Zeros and NaNs cannot be divided out of a product, so they are counted apart.
    const Tensor zero = rows.eq(0), nan = rows.isnan();
    const Tensor factors = rows.masked_fill(zero | nan, 1).to(at::toOpMathType(rows.scalar_type()));
    const Tensor others =
        spread(cuts.fold(factors, {Combine::Product, initial.value_or(1).toDouble()}));
    result.mul_(
        others.div_(factors).mul_(count(zero).eq(zero)).masked_fill_(count(nan).ne(nan), NAN));
  } else if (type != ReductionType::SUM) {
    // Equal extremes share a gradient. As on the CPU, they do so only if it is positive.
    const Tensor extreme = rows.isnan() | rows.eq(spread(cuts.as_rows(output)));
    result.div_(count(extreme).masked_fill_(result.le(0), 1)).masked_fill_(~extreme, 0);
  }
  return result.masked_fill_(outside.unsqueeze(-1), 0).view(data.sizes());
}

// ATen's own check of the lengths would wait for the device.
Tensor segment_reduce(const Tensor& data, std::string_view name, const OptionalTensor& lengths,
                      const OptionalTensor& indices, const OptionalTensor& offsets, int64_t axis,
                      bool unsafe, const Initial& initial) {
  Tensor result = at::native::segment_reduce_kernel(data, name, lengths, indices, offsets, axis,
                                                    /*unsafe=*/true, initial);
  if (!unsafe && lengths && !offsets) {
    at::_assert_async(lengths->ge(0).all() & lengths->sum(-1).eq(data.size(axis)).all(),
                      "segment_reduce(): lengths must not be negative, and each row of them must "
                      "sum to the size of data along the axis");
  }
  return result;
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  namespace native = at::native;
  native::_segment_reduce_lengths_stub.set_privateuse1_dispatch_ptr(reduce<by_lengths>);
  native::_segment_reduce_offsets_stub.set_privateuse1_dispatch_ptr(reduce<by_offsets>);
  native::_segment_reduce_lengths_backward_stub.set_privateuse1_dispatch_ptr(backward<by_lengths>);
  native::_segment_reduce_offsets_backward_stub.set_privateuse1_dispatch_ptr(backward<by_offsets>);
  add_kernel(m, "segment_reduce", segment_reduce);
  add_kernel(m, "_segment_reduce_backward", native::_segment_reduce_backward_kernel);
}

}  // namespace
}  // namespace torch_ext::ops
