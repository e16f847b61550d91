// Operators that read elements at indices.
#include <ATen/ATen.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/IndexKernel.h>
#include <ATen/native/Resize.h>

#include "csrc/ops/dtypes.h"
#include "csrc/ops/places.h"
#include "csrc/ops/structured.h"

namespace torch_ext::ops {
namespace {

using namespace at::meta;
using kernels::kIndexError;
using kernels::kIndexOutOfRange;

void gather(Structured<structured_gather>& op, const at::Tensor& self, int64_t dim,
            const at::Tensor& index, bool /*sparse_grad*/) {
  if (index.numel() == 0) return;
  check_dtype("gather", self.scalar_type(), kScattered);
  // A table beyond the binding range takes several launches, and each reads all the indices.
  const at::Tensor kept = index.is_alias_of(op.output) ? index.clone() : index;
  read(elements_along({"gather", kIndexOutOfRange}, self, dim, kept), op.output);
}

at::Tensor index_into(Form form, at::Tensor out, const at::Tensor& self, const Indices& indices) {
  Structured<structured_index_Tensor> op(form, std::move(out), {});
  const auto indexed = op.meta(self, indices);
  read(advanced("index", op, 1, indexed.sizes, indexed.strides), op.output);
  return op.output;
}

at::Tensor index(const at::Tensor& self, const Indices& indices) {
  return index_into(Form::Functional, {}, self, indices);
}

at::Tensor& index_out(const at::Tensor& self, const Indices& indices, at::Tensor& out) {
  index_into(Form::Out, out, self, indices);
  return out;
}

at::Tensor select_into(Form form, at::Tensor out, const at::Tensor& self, int64_t dim,
                       const at::Tensor& index) {
  dim = at::maybe_wrap_dim(dim, self.dim());
  TORCH_CHECK_INDEX(index.dim() <= 1, "index_select(): Index is supposed to be a vector");
  TORCH_CHECK(self.dim() > 0 || index.numel() == 1,
              "index_select(): Index to scalar can have only 1 value, got ", index.numel(),
              " value(s)");
  TORCH_CHECK(is_among(index.scalar_type(), kIndices),
              "index_select(): Expected dtype int32 or int64 for index");
  if (form == Form::Out) {
    at::assert_no_internal_overlap(out);
    at::assert_no_overlap(out, self);
    at::assert_no_overlap(out, index);
  }
  at::DimVector sizes(self.sizes());
  if (self.dim() > 0) sizes[dim] = index.numel();
  prepare_output(form, out, sizes, {}, self.options());
  if (self.dim() <= 1) {
    check_dtype("index_select", self.scalar_type(), (kEverything & ~kWideUnsigned) | kScattered);
  }
  // The CPU's type of exception depends on which of its loops runs.
  const bool is_plain = (dim == 1 && out.is_contiguous()) || (self.dim() > 1 && self.numel() == 0);
  const Bounds bounds{"index_select", is_plain ? kIndexOutOfRange : kIndexError};
  if (out.numel() > 0) {
    read(slices_along(bounds, self, dim, index), out.dim() == 0 ? out.unsqueeze(0) : out);
  } else if (index.numel() > 0) {
    // Nothing moves, and the indices must be valid all the same.
    read(slices_along(bounds, self.new_empty({}).expand(self.size(dim)), 0, index),
         self.new_empty(index.numel()));
  }
  return out;
}

at::Tensor index_select(const at::Tensor& self, int64_t dim, const at::Tensor& index) {
  return select_into(Form::Functional, {}, self, dim, index);
}

at::Tensor& index_select_out(const at::Tensor& self, int64_t dim, const at::Tensor& index,
                             at::Tensor& out) {
  select_into(Form::Out, out, self, dim, index);
  return out;
}

void take(at::TensorIterator& iter, const at::TensorBase& self) {
  check_dtype("take", self.scalar_type(), kNumbers | kBools);
  read(elements_of({"take", kIndexError, Bounds::kFromEnd}, at::Tensor(self), iter.input()),
       iter.output());
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  structured<structured_gather>(m, "gather", "gather.out", gather);
  m.impl("index.Tensor", TORCH_FN(index));
  m.impl("index.Tensor_out", TORCH_FN(index_out));
  m.impl("index_select", TORCH_FN(index_select));
  m.impl("index_select.out", TORCH_FN(index_select_out));
  m.impl("take", TORCH_FN(at::native::take));
  m.impl("take.out", TORCH_FN(at::native::take_out));
}

}  // namespace
}  // namespace torch_ext::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(take_stub, &torch_ext::ops::take)
}  // namespace at::native
