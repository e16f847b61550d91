// embedding and embedding_bag. Their gradients sort the indices, and write each row once.
#include <ATen/ATen.h>
#include <ATen/native/EmbeddingBag.h>

#include "csrc/kernels/stretches.h"
#include "csrc/kernels/terms.h"
#include "csrc/ops/memory.h"
#include "csrc/ops/register.h"
#include "csrc/ops/segments.h"
#include "csrc/ops/tensors.h"

namespace torch_ext::ops {
namespace {

using at::Tensor;
using at::native::EmbeddingBagMode;
using kernels::constant;
using kernels::Function;

void check_indices(const char* name, const Tensor& indices) {
  TORCH_CHECK(is_among(indices.scalar_type(), kIndices), name,
              ": Expected indices of scalar type Long or Int, but got ", indices.scalar_type());
}

void check_table(const char* name, const Tensor& weight, const Tensor& indices) {
  TORCH_CHECK(weight.dim() == 2, name, ": 'weight' must be 2-D");
  check_indices(name, indices);
}

// Has the shape of the indices, with one more dimension for the columns.
Tensor rows_at(const Bounds& bounds, const Tensor& table, const Tensor& indices) {
  at::DimVector sizes(indices.sizes());
  sizes.push_back(table.size(1));
  Tensor rows = make_empty(sizes, table.options());
  read(slices_along(bounds, table, 0, indices.reshape(-1)),
       rows.view({indices.numel(), table.size(1)}));
  return rows;
}

Tensor embedding(const Tensor& weight, const Tensor& indices, int64_t /*padding*/,
                 bool /*by_frequency*/, bool /*sparse*/) {
  check_table("embedding", weight, indices);
  return rows_at({"embedding", kernels::kIndexError}, weight, indices);
}

Tensor embedding_backward(const Tensor& gradient, const Tensor& indices, int64_t weights,
                          int64_t padding, bool by_frequency) {
  check_indices("embedding_backward", indices);
  check_dtype("embedding_backward", gradient.scalar_type(), kFloats);
  return sum_by_key("embedding_backward", indices, weights, padding, by_frequency,
                    {.table = gradient.reshape({indices.numel(), gradient.size(-1)})});
}

// All rows are read before any is written, so a repeated index writes the same values again.
Tensor& renorm(Tensor& self, const Tensor& indices, double limit, double order) {
  check_table("embedding_renorm_", self, indices);
  if (indices.numel() == 0) return self;
  const Bounds bounds{"embedding_renorm", kernels::kIndexError, Bounds::kFromEnd};
  const Tensor flat = indices.reshape(-1), rows = rows_at(bounds, self, flat);
  const at::ScalarType dtype = self.scalar_type();
  check_dtype(bounds.name, dtype, kFloats);
  const Tensor norms =
      at::linalg_vector_norm(rows, order, 1, /*keepdim=*/true, kernels::value_dtype(dtype));
  kernels::evaluate({"embedding", bounds.name}, dtype, {rows},
                    {rows, norms, kernels::number(limit, dtype)});
  write(slices_along(bounds, self, 0, flat), rows);
  return self;
}

void check_bags(const Tensor& weight, const Tensor& indices, const Tensor& offsets, int64_t mode,
                const Tensor& factors, bool has_last_offset) {
  check_table("embedding_bag", weight, indices);
  check_indices("embedding_bag", offsets);
  TORCH_CHECK(is_among(weight.scalar_type(), kFloats),
              "embedding_bag: Expected a floating-point weight, but got ", weight.scalar_type());
  TORCH_CHECK(indices.dim() == 1 && offsets.dim() == 1,
              "embedding_bag: input and offsets have to be 1D Tensors, but have sizes ",
              indices.sizes(), " and ", offsets.sizes());
  TORCH_CHECK(!has_last_offset || offsets.numel() > 0,
              "include_last_offset: number of offset should be at least 1");
  if (!factors.defined()) return;
  TORCH_CHECK(mode == EmbeddingBagMode::SUM,
              "embedding_bag: per_sample_weights only supported with mode='sum'");
  TORCH_CHECK(
      factors.scalar_type() == weight.scalar_type() && factors.sizes() == indices.sizes(),
      "embedding_bag: per_sample_weights must have the dtype of weight and the size of input");
}

// Also reports the indices that name none of `weights` rows. Without `starts`, it does only that.
Tensor bag_of_each(const Tensor& indices, const Tensor& starts, int64_t weights) {
  Tensor bags = starts.defined()
                    ? at::searchsorted(starts, at::arange(indices.numel(), starts.options()),
                                       starts.scalar_type() == at::kInt, /*right=*/true)
                    : make_empty(indices.sizes(), indices.options());
  kernels::evaluate(
      {"embedding", "embedding_bag", Function::kFaults}, at::kLong, {bags},
      {starts.defined() ? kernels::Term(bags) : constant(0), indices, constant(weights)});
  return bags;
}

// The last three results are for the backward pass, in the sizes that PyTorch expects of a GPU.
template <bool kForBackward>
std::tuple<Tensor, Tensor, Tensor, Tensor> embedding_bag(
    const Tensor& weight, const Tensor& indices, const Tensor& given_offsets, bool /*by_frequency*/,
    int64_t mode, bool /*sparse*/, const OptionalTensor& sample_weights, bool has_last_offset,
    int64_t padding) {
  const Tensor factors = or_undefined(sample_weights);
  check_bags(weight, indices, given_offsets, mode, factors, has_last_offset);
  const Tensor offsets = given_offsets.to(at::result_type(indices, given_offsets));
  const int64_t bags = offsets.numel() - (has_last_offset ? 1 : 0);
  const Tensor ends = offsets.roll(-1), sizes = at::empty_like(ends);
  kernels::evaluate({"embedding", "embedding_bag_offsets", Function::kFaults}, at::kLong,
                    {ends, sizes},
                    {offsets, ends, kernels::position(offsets.numel(), -1), constant(bags),
                     constant(indices.numel())});

  const kernels::Stretch real{0, bags};
  const Segments segments{weight, real.of(offsets), real.of(ends), indices, factors, padding};
  const bool needs_owners = kForBackward || padding >= 0;
  const Tensor owners =
      bag_of_each(indices, needs_owners ? segments.starts : Tensor(), weight.size(0));
  if (padding >= 0 && bags > 0) {
    write(slices_along({"embedding_bag"}, sizes, 0, owners),
          indices.eq(padding).to(sizes.scalar_type()).neg_(), Combine::Sum);
  }
  SegmentFold fold;
  if (mode == EmbeddingBagMode::MEAN) fold.counts = real.of(sizes);
  if (mode == EmbeddingBagMode::MAX) {
    fold = {.combine = Combine::Maximum, .winners = offsets.new_empty({bags, weight.size(1)})};
  }
  return {fold_segments(segments, fold), owners, sizes,
          fold.winners.defined() ? fold.winners : offsets.new_empty({0})};
}

Tensor bag_backward(const Tensor& gradient, const Tensor& indices, const Tensor& owners,
                    const Tensor& sizes, const Tensor& winners, int64_t weights, bool by_frequency,
                    int64_t mode, const OptionalTensor& sample_weights, int64_t padding) {
  const char* name = "embedding_bag_backward";
  check_dtype(name, gradient.scalar_type(), kFloats);
  TORCH_CHECK(gradient.dim() == 2, name, " expects a gradient of 2 dimensions");
  if (mode == EmbeddingBagMode::MAX) {
    Tensor result = gradient.new_zeros({weights, gradient.size(1)});
    write(elements_along({name, kernels::kIndexError, Bounds::kSkips}, result, 0, winners),
          gradient, Combine::Sum);
    return result;
  }
  Tensor factors = or_undefined(sample_weights);
  if (mode == EmbeddingBagMode::MEAN && sizes.numel() > 0) {
    factors = sizes.to(kernels::value_dtype(gradient.scalar_type()))
                  .reciprocal_()
                  .index_select(0, owners);
  }
  return sum_by_key(name, indices, weights, padding, by_frequency,
                    {.table = gradient, .rows = owners, .factors = factors});
}

Tensor sample_weights_backward(const Tensor& gradient, const Tensor& weight, const Tensor& indices,
                               const Tensor& offsets, const Tensor& saved_owners, int64_t mode,
                               int64_t padding) {
  TORCH_CHECK(mode == EmbeddingBagMode::SUM,
              "embedding_bag_backward: per_sample_weights only supported for mode='sum'");
  const at::ScalarType dtype = weight.scalar_type();
  Tensor result = gradient.new_zeros({indices.numel()});
  if (gradient.numel() == 0) return result;
  const Tensor owners =
      saved_owners.numel() > 0 ? saved_owners : bag_of_each(indices, offsets, weight.size(0));
  // A slice at a time, so that the gathered rows take little memory.
  constexpr int64_t kSliceElements = 1 << 21;
  const Bounds bounds{"embedding_bag_backward", kernels::kIndexError};
  for (const auto slice :
       kernels::stretches(indices.numel(), kSliceElements / weight.size(1) + 1)) {
    kernels::fold(
        {{"embedding", "sample_weight_backward"}, dtype, kernels::value_dtype(dtype)},
        {slice.of(result).unsqueeze(1)},
        {rows_at(bounds, gradient, slice.of(owners)), rows_at(bounds, weight, slice.of(indices)),
         slice.of(indices).unsqueeze(1), constant(padding)},
        {kernels::number(1, dtype)});
  }
  return result;
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  add_kernel(m, "embedding", embedding);
  add_kernel(m, "embedding_dense_backward", embedding_backward);
  add_kernel(m, "embedding_renorm_", renorm);
  add_kernel(m, "_embedding_bag", embedding_bag<true>);
  add_kernel(m, "_embedding_bag_forward_only", embedding_bag<false>);
  m.impl("_embedding_bag_backward", TORCH_FN(at::native::_embedding_bag_backward_symint));
  add_kernel(m, "_embedding_bag_dense_backward", bag_backward);
  add_kernel(m, "_embedding_bag_per_sample_weights_backward", sample_weights_backward);
}

}  // namespace
}  // namespace torch_ext::ops
