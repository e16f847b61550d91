#include "csrc/ops/places.h"

#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>

#include <numeric>

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/scan.h"
#include "csrc/kernels/tuning.h"
#include "csrc/ops/copy.h"

namespace torch_ext::ops {
namespace {

using kernels::constant;
using kernels::Meeting;

// Replaces the indices by a single one that is checked already, and is negative where skipped.
void merge_indices(Places& places) {
  int64_t unit = 0;
  for (const kernels::Axis& axis : places.axes) unit = std::gcd(unit, axis.stride);
  unit = std::max<int64_t>(unit, 1);
  at::Tensor total = host_scalar(0, at::kLong);
  int64_t last = 0;
  for (size_t k = 0; k < places.axes.size(); ++k) {
    const auto [size, stride] = places.axes[k];
    const at::Tensor index = without_repeats(places.indices[k]);
    const at::Tensor next = at::empty(at::infer_size(total.sizes(), index.sizes()),
                                      places.view.options().dtype(at::kLong));
    kernels::Loop loop = loop_over(next, total, index);
    loop.operands[2].see_as(at::kLong);
    loop.operands.append({constant(size), constant(stride / unit),
                          constant<int>(places.bounds.negative),
                          constant<int>(places.bounds.fault)});
    kernels::elementwise({"displacement", places.bounds.name, kernels::Function::kFaults},
                         at::kLong, std::move(loop));
    total = next;
    last += std::max<int64_t>(size - 1, 0) * (stride / unit);
  }
  places = {{places.bounds.name, {}}, places.view, {total}, {{last + 1, unit}}};
}

void fit_engine(Places& places) {
  if (places.axes.size() > kernels::kMaxAxes) merge_indices(places);
  // An empty table has no memory to bind. Every index into it is invalid, so any will do.
  if (std::any_of(places.axes.begin(), places.axes.end(), [](auto a) { return a.size == 0; })) {
    places.view = places.view.new_empty({}).expand(places.view.sizes());
    places.axes.assign(places.axes.size(), {0, 0});
  }
}

void scatter(const Places& places, const at::Tensor& updates, Combine combine, Meeting meeting) {
  kernels::scatter(places.bounds, places.axes, loop_over(places.view, updates, places.indices),
                   combine, meeting);
}

// The sizes of the table's part that the indices can reach: the view's own, then the axes'.
at::Tensor reachable(const Places& places) {
  const at::Tensor columns = without_repeats(places.view);
  at::DimVector sizes(columns.sizes());
  at::DimVector strides(columns.strides());
  for (const auto [size, stride] : places.axes) {
    sizes.push_back(stride == 0 ? 1 : size);
    strides.push_back(stride);
  }
  return columns.as_strided(sizes, strides);
}

// Accumulates in a wider copy of the table, so that each element is rounded once.
void write_widened(Places places, const at::Tensor& updates, Combine combine) {
  const at::Tensor table = reachable(places);
  const at::Tensor wide = table.to(kernels::value_dtype(table.scalar_type()));
  const auto stride_of = [&](int64_t d) { return wide.size(d) == 1 ? 0 : wide.stride(d); };
  at::DimVector strides;
  for (int64_t d = 0; d < places.view.dim(); ++d) strides.push_back(stride_of(d));
  places.view = wide.as_strided(places.view.sizes(), strides);
  int64_t d = places.view.dim();
  for (kernels::Axis& axis : places.axes) axis.stride = stride_of(d++);
  write(std::move(places), updates, combine);
  table.copy_(wide);
}

// Each value becomes the combination of those up to it, along dimension 0, that have its key.
at::Tensor combine_runs(const at::Tensor& values, const at::Tensor& keys, Combine combine) {
  constexpr std::array kNames{"run_sum", "run_product", "run_maximum", "run_minimum"};
  const at::ScalarType dtype = kernels::value_dtype(values.scalar_type());
  at::Tensor result = at::empty_like(values, dtype);
  kernels::Loop loop = kernels::loop_of(
      {result.movedim(0, -1), values.movedim(0, -1), keys.expand_as(values).movedim(0, -1)});
  loop.operands[1].seen_as = dtype;
  loop.operands.push_back(constant(0, kernels::Role::Side));
  const kernels::Function function{"runs", kNames.at(static_cast<size_t>(combine) - 1)};
  kernels::scan({function, dtype, at::kLong, dtype == at::kComplexDouble ? 3 : 2}, std::move(loop));
  return result;
}

// Sorts each column's updates by their places. The last of a run then stands for all of it.
void write_sorted(Places places, const at::Tensor& updates, Combine combine) {
  merge_indices(places);
  const at::Tensor view = places.view;
  at::DimVector order(view.dim());
  std::iota(order.begin(), order.end(), 0);
  const auto meets = [&](int64_t d) { return view.stride(d) == 0; };
  const int64_t inner = std::stable_partition(order.begin(), order.end(), meets) - order.begin();
  const auto by_column = [&](const at::Tensor& tensor) {
    const at::Tensor arranged = tensor.expand_as(view).permute(order).unsqueeze(0);
    at::DimVector sizes(without_repeats(arranged).sizes());
    std::copy_n(arranged.sizes().begin(), inner + 1, sizes.begin());
    return arranged.as_strided(sizes, arranged.strides()).flatten(0, inner);
  };
  places.view = by_column(view);
  const auto [keys, sources] = by_column(places.indices[0]).sort(/*stable=*/std::optional(true), 0);
  const at::Tensor unsorted = by_column(updates.to(view.device())).expand_as(places.view);
  at::Tensor values = unsorted.new_empty(unsorted.sizes());
  read(elements_along(places.bounds, unsorted, 0, sources.expand_as(values)), values);
  if (combine != Combine::Assign) values = combine_runs(values, keys, combine);
  const at::Tensor earlier = keys.slice(0, 0, -1);
  earlier.masked_fill_(earlier == keys.slice(0, 1), -1);
  places.indices[0] = keys;
  scatter(places, values, combine, Meeting::Ignored);
}

at::Tensor at_least_1d(const at::Tensor& tensor) {
  return tensor.dim() == 0 ? tensor.unsqueeze(0) : tensor;
}

}  // namespace

kernels::Loop loop_over(const at::Tensor& output, const at::Tensor& input, at::TensorList more) {
  at::TensorIteratorConfig config;
  config.set_check_mem_overlap(false)
      .check_all_same_dtype(false)
      .allow_cpu_scalars(true)
      .resize_outputs(false)
      .add_output(output)
      .add_const_input(input);
  for (const at::Tensor& tensor : more) config.add_const_input(tensor);
  return kernels::loop_of(config.build());
}

Places elements_along(const Bounds& bounds, const at::Tensor& table, int64_t dim,
                      const at::Tensor& index) {
  const at::Tensor whole = at_least_1d(table);
  dim = at::maybe_wrap_dim(dim, whole.dim());
  at::DimVector strides(whole.strides());
  const kernels::Axis axis{whole.size(dim), std::exchange(strides[dim], 0)};
  strides.resize(index.dim());
  // An empty table has no storage for as_strided to stay within.
  const at::Tensor view = whole.numel() == 0 ? whole.new_empty({}).expand(index.sizes())
                                             : whole.as_strided(index.sizes(), strides);
  return {bounds, view, {index}, {axis}};
}

Places slices_along(const Bounds& bounds, const at::Tensor& table, int64_t dim,
                    const at::Tensor& index) {
  at::DimVector sizes(at_least_1d(table).sizes());
  at::DimVector strides(sizes.size(), 0);
  dim = at::maybe_wrap_dim(dim, table.dim());
  sizes[dim] = index.numel();
  strides[dim] = index.dim() == 0 ? 0 : index.stride(0);
  return elements_along(bounds, table, dim, index.as_strided(sizes, strides));
}

Places elements_of(const Bounds& bounds, const at::Tensor& table, const at::Tensor& index) {
  if (const auto strides =
          at::detail::computeStride(table.sizes(), table.strides(), at::DimVector{table.numel()})) {
    const at::Tensor first = table.numel() == 0 ? table.new_empty({}) : table.as_strided({}, {});
    return {bounds, first.expand(index.sizes()), {index}, {{table.numel(), strides->front()}}};
  }
  // Floor division leaves a negative or too large index so in the first dimension alone.
  Places places{bounds, table.as_strided({}, {}).expand(index.sizes())};
  at::Tensor rest = index;
  for (int64_t d = table.dim() - 1; d >= 0; --d) {
    const at::Tensor outer = d == 0 ? at::Tensor() : rest.div(table.size(d), "floor");
    places.indices.push_back(d == 0 ? rest : rest.sub(outer, table.size(d)));
    places.axes.push_back({table.size(d), table.stride(d)});
    rest = outer;
  }
  return places;
}

Places advanced(const char* name, const at::TensorIteratorBase& iter, int table,
                at::IntArrayRef sizes, at::IntArrayRef byte_strides) {
  Places places{{name, kernels::kIndexError, Bounds::kFromEnd}, iter.tensor(table)};
  for (int k = 0; k < std::ssize(sizes); ++k) {
    places.indices.push_back(iter.tensor(2 + k));
    places.axes.push_back({sizes[k], byte_strides[k] / places.view.element_size()});
  }
  return places;
}

void read(Places places, const at::Tensor& result) {
  if (result.numel() == 0) return;
  fit_engine(places);
  kernels::gather(places.bounds, places.axes, loop_over(result, places.view, places.indices));
}

void write(Places places, const at::Tensor& updates, Combine combine) {
  if (places.view.numel() == 0) return;
  fit_engine(places);
  const bool reproducible = at::globalContext().deterministicAlgorithms();
  if (combine == Combine::Assign && (!reproducible || updates.numel() == 1)) {
    return scatter(places, updates, combine, Meeting::Ignored);
  }
  const kernels::Loop loop = loop_over(places.view, updates, places.indices);
  int64_t columns = 1;
  for (int d = 0; d < loop.rank(); ++d) {
    if (loop.operands[0].strides[d] != 0) columns *= loop.sizes[d];
  }
  const int64_t steps = loop.numel() / columns;
  const at::ScalarType dtype = places.view.scalar_type();
  const bool narrow = combine != Combine::Assign && kernels::value_dtype(dtype) != dtype;
  const bool rounds = narrow && !c10::isIntegralType(dtype, true) && steps > 1 &&
                      (combine == Combine::Sum || combine == Combine::Product);
  const kernels::Tuning& tuning = kernels::tuning_of(*loop.device);
  const bool walks = columns >= tuning.ordered_columns && !rounds;
  // A table much larger than the updates is not worth a copy.
  constexpr int64_t kWidenedPerUpdate = 8;
  if (!walks && narrow && reachable(places).numel() <= kWidenedPerUpdate * loop.numel()) {
    write_widened(std::move(places), updates, combine);
  } else if (!walks && !reproducible && kernels::has_atomics(combine, dtype)) {
    kernels::scatter(places.bounds, places.axes, loop, combine, Meeting::Atomic);
  } else if (walks || (steps <= tuning.ordered_steps && !rounds)) {
    kernels::scatter(places.bounds, places.axes, loop, combine, Meeting::Ordered);
  } else {
    write_sorted(std::move(places), updates, combine);
  }
}

at::Tensor host_scalar(const at::Scalar& value, at::ScalarType dtype) {
  at::Tensor scalar = at::detail::empty_cpu({}, dtype);
  std::memcpy(scalar.data_ptr(), constant(value, dtype).bytes.data(), scalar.element_size());
  return scalar;
}

at::Tensor fill_value(const char* /*name*/, const at::Tensor& self, const at::Scalar& value) {
  return host_scalar(value, self.scalar_type());
}

at::Tensor fill_value(const char* name, const at::Tensor& self, const at::Tensor& value) {
  TORCH_CHECK(value.dim() == 0, name,
              " only supports a 0-dimensional value tensor, but got tensor with ", value.dim(),
              " dimension(s).");
  // Whether a complex number fits a real dtype depends on its value.
  const bool stays = value.device() == self.device() && (self.is_complex() || !value.is_complex());
  return stays ? value.to(self.scalar_type()) : fill_value(name, self, value.item());
}

}  // namespace torch_ext::ops
