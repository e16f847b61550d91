// Operators that write or accumulate elements at indices.
#include <ATen/ATen.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/IndexKernel.h>
#include <ATen/native/TensorAdvancedIndexing.h>
#include <ATen/native/TensorAdvancedIndexingUtils.h>

#include "csrc/ops/places.h"
#include "csrc/ops/structured.h"

namespace torch_ext::ops {
namespace {

using namespace at::meta;
using kernels::kIndexError;
using kernels::kIndexOutOfRange;

constexpr Dtypes kSliced = kNumbers | kBools | kComplex32;

// ATen has checked the name. A mean starts as a sum.
Combine combine_of(std::string_view reduce) {
  if (reduce == "prod" || reduce == "multiply") return Combine::Product;
  if (reduce == "amax" || reduce == "max") return Combine::Maximum;
  return reduce == "amin" || reduce == "min" ? Combine::Minimum : Combine::Sum;
}

// `places_in` selects the same elements of any tensor in the shape of `table`.
void reduce_into(const at::Tensor& table, c10::function_ref<Places(const at::Tensor&)> places_in,
                 const at::Tensor& updates, std::string_view reduce, bool include_self) {
  const Places places = places_in(table);
  const at::ScalarType dtype = table.scalar_type();
  const Combine combine = combine_of(reduce);
  const bool orders = combine == Combine::Maximum || combine == Combine::Minimum;
  check_dtype(places.bounds.name, dtype, orders ? kReals | kBools : kScattered);
  if (!include_self) write(places, host_scalar(neutral_of(combine, dtype), dtype));
  write(places, updates, combine);
  if (reduce != "mean") return;
  const at::Tensor counts = at::full_like(table, include_self ? 1 : 0);
  write(places_in(counts), host_scalar(1, dtype), Combine::Sum);
  counts.masked_fill_(counts == 0, 1);
  const bool floors = c10::isIntegralType(dtype, true);
  table.div_(counts, floors ? std::optional<std::string_view>("floor") : std::nullopt);
}

template <class Op>
const at::Tensor& starting_from(const at::Tensor& self, Op& op) {
  if (!op.output.is_same(self)) op.output.copy_(self);
  return op.output;
}

// A source may be larger than its index.
at::Tensor updates_of(const at::Tensor& source, const at::Tensor& index, at::ScalarType /*dtype*/) {
  TORCH_CHECK(source.device() == index.device(),
              "Expected all tensors to be on the same device, but found at least two devices, ",
              index.device(), " and ", source.device(), "!");
  at::DimVector strides(source.strides());
  strides.resize(index.dim());
  return source.as_strided(index.sizes(), strides);
}

at::Tensor updates_of(const at::Scalar& value, const at::Tensor& /*index*/, at::ScalarType dtype) {
  return host_scalar(value, dtype);
}

// An empty `reduce` assigns.
template <class Source>
void scatter_into(const char* name, const at::Tensor& table, int64_t dim, const at::Tensor& index,
                  const Source& source, std::string_view reduce = {}, bool include_self = true) {
  if (index.numel() == 0) return;
  check_dtype(name, table.scalar_type(), kScattered);
  const auto places_in = [&](const at::Tensor& tensor) {
    return elements_along({name, kIndexOutOfRange}, tensor, dim, index);
  };
  const at::Tensor updates = updates_of(source, index, table.scalar_type());
  if (reduce.empty()) return write(places_in(table), updates);
  reduce_into(table, places_in, updates, reduce, include_self);
}

constexpr auto kScatter = [](auto& op, const at::Tensor& self, const auto&... arguments) {
  scatter_into("scatter", starting_from(self, op), arguments...);
};

constexpr auto kScatterAdd = [](auto& op, const at::Tensor& self, const auto&... arguments) {
  scatter_into("scatter_add", starting_from(self, op), arguments..., "sum");
};

constexpr auto kScatterReduce = [](auto& op, const at::Tensor& self, const auto&... arguments) {
  scatter_into("scatter_reduce", starting_from(self, op), arguments...);
};

void index_add(Structured<structured_index_add>& op, const at::Tensor& self, int64_t dim,
               const at::Tensor& index, const at::Tensor& source, const at::Scalar& alpha) {
  const at::ScalarType dtype = self.scalar_type();
  check_dtype("index_add", dtype, kSliced | kScattered);
  dim = at::maybe_wrap_dim(dim, self.dim());
  // The CPU hands these to scatter_add, which raises another type of exception.
  const bool as_scatter = self.dim() > 1 && (dim == 0 || dim == self.dim() - 1) && alpha.equal(1) &&
                          index.scalar_type() == at::kLong;
  const Bounds bounds{"index_add", as_scatter ? kIndexOutOfRange : kIndexError};
  const at::Tensor updates = alpha.equal(1) ? source : source * host_scalar(alpha, dtype);
  write(slices_along(bounds, starting_from(self, op), dim, index), updates, Combine::Sum);
}

void index_reduce(Structured<structured_index_reduce>& op, const at::Tensor& self, int64_t dim,
                  const at::Tensor& index, const at::Tensor& source, std::string_view reduce,
                  bool include_self) {
  if (self.dim() <= 1 || !include_self) check_dtype("index_reduce", self.scalar_type(), kReals);
  const auto places_in = [&](const at::Tensor& tensor) {
    return slices_along({"index_reduce", kIndexError}, tensor, dim, index);
  };
  reduce_into(starting_from(self, op), places_in, source, reduce, include_self);
}

void index_copy(Structured<structured_index_copy>& op, const at::Tensor& self, int64_t dim,
                const at::Tensor& index, const at::Tensor& source) {
  check_dtype("index_copy", self.scalar_type(), kSliced);
  write(slices_along({"index_copy", kIndexError}, starting_from(self, op), dim, index), source);
}

at::Tensor& index_fill_from(at::Tensor& self, int64_t dim, const at::Tensor& index,
                            const at::Tensor& value) {
  TORCH_EXT_IF_NAMED(const at::NoNamesGuard no_names;)
  TORCH_CHECK_INDEX(index.scalar_type() == at::kLong,
                    "index_fill_(): Expected dtype int64 for index.");
  TORCH_CHECK(index.dim() <= 1, "Index has to be a vector/scalar");
  at::assert_no_overlap(self, index);
  check_dtype("index_fill", self.scalar_type(), kSliced);
  write(slices_along({"index_fill", kIndexError, Bounds::kFromEnd}, self, dim, index),
        fill_value("index_fill_", self, value));
  return self;
}

at::Tensor& index_fill(at::Tensor& self, int64_t dim, const at::Tensor& index,
                       const at::Scalar& value) {
  TORCH_CHECK(self.is_complex() || !value.isComplex(),
              "index_fill_(): Converting complex Scalar to non-complex type is not supported");
  return index_fill_from(self, dim, index, host_scalar(value, self.scalar_type()));
}

at::Tensor& index_put(at::Tensor& self, const Indices& indices, const at::Tensor& values,
                      bool accumulate, bool unsafe) {
  // x[mask] = 1 needs no count of the mask, and so no wait. ATen sees that only for a CPU value.
  if (!accumulate && values.dim() == 0 && values.device() == self.device() &&
      values.dtype() == self.dtype() && is_among(self.scalar_type(), kSliced) && !indices.empty() &&
      std::ssize(indices) <= self.dim()) {
    const auto [is_mask, mask] =
        at::native::canDispatchToMaskedFill(self, indices, host_scalar(0, at::kInt));
    if (is_mask && mask.scalar_type() == at::kBool) return self.masked_fill_(mask, values);
  }
  return at::native::_index_put_impl_(self, indices, values, accumulate, unsafe);
}

void put_values(const Places& places, const at::Tensor& values, bool accumulate) {
  check_dtype("index_put", values.scalar_type(),
              (kSliced | kFloat8s) & ~dtypes(at::kFloat8_e8m0fnu));
  write(places, values, accumulate ? Combine::Sum : Combine::Assign);
}

void put_prepared(at::TensorIterator& iter, at::IntArrayRef sizes, at::IntArrayRef strides,
                  bool accumulate) {
  put_values(advanced("index_put", iter, 0, sizes, strides), iter.tensor(1), accumulate);
}

Places places_of(const at::Tensor& self, const Indices& indices) {
  Structured<structured_index_Tensor> reading(Form::Functional, {}, {});
  const auto indexed = reading.meta(self, indices);
  return advanced("index_put", reading, 1, indexed.sizes, indexed.strides);
}

// ATen prepares nothing where it expects a device to sort: to accumulate, or to be deterministic.
void put_unprepared(at::Tensor& self, const Indices& indices, const at::Tensor& values,
                    bool accumulate, bool /*unsafe*/) {
  const Places places = places_of(self, indices);
  TORCH_CHECK(at::is_expandable_to(values.sizes(), places.view.sizes()),
              "shape mismatch: value tensor of shape ", values.sizes(),
              " cannot be broadcast to indexing result of shape ", places.view.sizes());
  TORCH_CHECK(values.dtype() == self.dtype(),
              "Index put requires the source and destination dtypes match, got ",
              self.scalar_type(), " for the destination and ", values.scalar_type(),
              " for the source.");
  put_values(places, values, accumulate);
}

void put(at::TensorIterator& iter, const at::TensorBase& self, bool accumulate) {
  check_dtype("put", self.scalar_type(), kNumbers | kBools);
  write(elements_of({"put", kIndexError, Bounds::kFromEnd}, at::Tensor(self), iter.tensor(1)),
        iter.tensor(0), accumulate ? Combine::Sum : Combine::Assign);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  structured<structured_scatter_src>(m, "scatter.src", "scatter.src_out", kScatter);
  structured<structured_scatter_value>(m, "scatter.value", "scatter.value_out", kScatter);
  structured<structured_scatter_reduce>(m, "scatter.reduce", "scatter.reduce_out", kScatter);
  structured<structured_scatter_value_reduce>(m, "scatter.value_reduce", "scatter.value_reduce_out",
                                              kScatter);
  structured<structured_scatter_add>(m, "scatter_add", "scatter_add.out", kScatterAdd);
  structured<structured_scatter_reduce_two>(m, "scatter_reduce.two", "scatter_reduce.two_out",
                                            kScatterReduce);
  structured<structured_index_add>(m, "index_add", "index_add.out", index_add);
  structured<structured_index_reduce>(m, "index_reduce", "index_reduce.out", index_reduce);
  structured<structured_index_copy>(m, "index_copy", "index_copy.out", index_copy);
  m.impl("index_fill_.int_Scalar", TORCH_FN(index_fill));
  m.impl("index_fill_.int_Tensor", TORCH_FN(index_fill_from));
  add_kernel(m, "_index_put_impl_", index_put);
  add_kernel(m, "put_", at::native::put_);
}

}  // namespace
}  // namespace torch_ext::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(index_put_stub, &torch_ext::ops::put_prepared)
REGISTER_PRIVATEUSE1_DISPATCH(index_put_with_sort_stub, &torch_ext::ops::put_unprepared)
REGISTER_PRIVATEUSE1_DISPATCH(put_stub, &torch_ext::ops::put)
}  // namespace at::native
