// Elements of a tensor that index tensors select: what every indexing operator reads or writes.
#pragma once

#include <ATen/core/List.h>
#include <ATen/core/Tensor.h>

#include "csrc/kernels/lookup.h"
#include "csrc/ops/dtypes.h"
#include "csrc/runtime/compat.h"

namespace torch_ext::ops {

using kernels::Bounds;
using kernels::Combine;
using Indices = c10::List<std::optional<at::Tensor>>;

// What the CPU's gather and scatter accept.
inline constexpr Dtypes kScattered =
    kNumbers | kBools | (runtime::kScatterTakesWideUnsigned ? kWideUnsigned : 0);

struct Places {
  Bounds bounds;
  // The table in the shape of the selection, as if every index were 0.
  at::Tensor view;
  c10::SmallVector<at::Tensor, 2> indices;  // These broadcast to the view.
  c10::SmallVector<kernels::Axis, 2> axes;
};

// In the order that suits memory. The tensors broadcast to the output, which may repeat elements.
kernels::Loop loop_over(const at::Tensor& output, const at::Tensor& input, at::TensorList more);

// As gather selects: the index has the selection's shape, and names positions along `dim`.
Places elements_along(const Bounds& bounds, const at::Tensor& table, int64_t dim,
                      const at::Tensor& index);

// As index_select does: the index is a vector, and names whole slices.
Places slices_along(const Bounds& bounds, const at::Tensor& table, int64_t dim,
                    const at::Tensor& index);

// As take does: the index counts elements in row-major order.
Places elements_of(const Bounds& bounds, const at::Tensor& table, const at::Tensor& index);

// As x[i, j] does, from the iterator that ATen prepares. Its operands from 2 on are the indices.
Places advanced(const char* name, const at::TensorIteratorBase& iter, int table,
                at::IntArrayRef sizes, at::IntArrayRef byte_strides);

// The elements of `result` whose places are skipped stay as they are.
void read(Places places, const at::Tensor& result);

// The updates broadcast to the view, and may be a scalar on the CPU.
void write(Places places, const at::Tensor& updates, Combine combine = Combine::Assign);

// The value that changes nothing that it is combined with.
at::Scalar neutral_of(Combine combine, at::ScalarType dtype);

// A tensor on the CPU. Throws if `dtype` cannot hold the value, as the CPU's kernels do.
at::Tensor host_scalar(const at::Scalar& value, at::ScalarType dtype);

// A scalar tensor in the dtype of `self`. A value on the device stays there, so nothing waits.
at::Tensor fill_value(const char* name, const at::Tensor& self, const at::Scalar& value);
at::Tensor fill_value(const char* name, const at::Tensor& self, const at::Tensor& value);

}  // namespace torch_ext::ops
