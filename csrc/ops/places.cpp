#include "csrc/ops/places.h"

#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>

#include <numeric>

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/scan.h"
#include "csrc/kernels/tuning.h"
#include "csrc/ops/copy.h"
#include "csrc/runtime/device.h"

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
  places = {{places.bounds.name}, places.view, {total}, {{last + 1, unit}}};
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

// The same places in `copy`, which has the shape that reachable() gives.
Places moved_to(const at::Tensor& copy, Places places) {
  const auto stride_of = [&](int64_t d) { return copy.size(d) == 1 ? 0 : copy.stride(d); };
  at::DimVector strides;
  for (int64_t d = 0; d < places.view.dim(); ++d) strides.push_back(stride_of(d));
  places.view = copy.as_strided(places.view.sizes(), strides);
  int64_t d = places.view.dim();
  for (kernels::Axis& axis : places.axes) axis.stride = stride_of(d++);
  return places;
}

// Accumulates in a wider copy of the table, so that each element is rounded once.
void write_widened(const Places& places, const at::Tensor& updates, Combine combine) {
  const at::Tensor table = reachable(places);
  const at::Tensor wide = table.to(kernels::value_dtype(table.scalar_type()));
  write(moved_to(wide, places), updates, combine);
  table.copy_(wide);
}

// Cuts dimension `dim` into equal shares, each with a table of its own, which makes more columns.
void write_shares(const Places& places, const at::Tensor& updates, Combine combine, int64_t dim,
                  int64_t shares) {
  const at::Tensor table = reachable(places);
  at::DimVector sizes(table.sizes());
  sizes.insert(sizes.begin(), shares);
  const at::Tensor copies = table.new_full(sizes, neutral_of(combine, table.scalar_type()));
  const int64_t length = places.view.size(dim) / shares;
  const auto shared_out = [&](const at::Tensor& tensor) {
    if (tensor.dim() == 0) return tensor;
    const at::Tensor front = tensor.expand_as(places.view).narrow(dim, 0, shares * length);
    return front.unflatten(dim, {shares, length});
  };
  const auto left_over = [&](const at::Tensor& tensor) {
    return tensor.dim() == 0 ? tensor : tensor.expand_as(places.view).slice(dim, shares * length);
  };

  Places body = moved_to(copies[0], places);
  Places rest = moved_to(copies[shares - 1], places);
  body.view = shared_out(body.view);
  at::DimVector strides(body.view.strides());
  strides[dim] = copies.stride(0);
  body.view = body.view.as_strided(body.view.sizes(), strides);
  rest.view = left_over(rest.view);
  for (at::Tensor& index : body.indices) index = shared_out(index);
  for (at::Tensor& index : rest.indices) index = left_over(index);
  scatter(body, shared_out(updates), combine, Meeting::Ordered);
  scatter(rest, left_over(updates), combine, Meeting::Ordered);
  scatter({places.bounds, table.expand(sizes), {host_scalar(0, at::kLong)}, {{1, 0}}}, copies,
          combine, Meeting::Ordered);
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

// Of the dimensions along which only the indices move.
int64_t longest_repeat(const at::Tensor& view) {
  const auto repeats = [&](int64_t d) { return view.stride(d) == 0 ? view.size(d) : 0; };
  int64_t longest = 0;
  for (int64_t d = 1; d < view.dim(); ++d) longest = repeats(d) > repeats(longest) ? d : longest;
  return longest;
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
  // An index on the device brings a table on the CPU here too.
  TORCH_CHECK(places.view.is_privateuseone(),
              "Expected all tensors to be on the same device, but found at least two devices, ",
              places.view.device(), " and ", places.indices[0].device(), "!");
  fit_engine(places);
  const bool reproducible = at::globalContext().deterministicAlgorithms();
  if (combine == Combine::Assign && (!reproducible || updates.numel() == 1)) {
    return scatter(places, updates, combine, Meeting::Ignored);
  }
  const at::Tensor& view = places.view;
  const int64_t columns = without_repeats(view).numel();
  const int64_t steps = view.numel() / columns;
  const at::ScalarType dtype = view.scalar_type();
  const bool narrow = combine != Combine::Assign && kernels::value_dtype(dtype) != dtype;
  const bool rounds = narrow && !c10::isIntegralType(dtype, true) && steps > 1 &&
                      (combine == Combine::Sum || combine == Combine::Product);
  const int64_t dim = longest_repeat(view);
  // A walk takes several dimensions in an order of its own, which would pick another last update.
  const bool may_walk =
      combine == Combine::Assign ? steps == 1 || steps == view.size(dim) : !rounds;
  const kernels::Tuning& tuning = kernels::tuning_of(runtime::device_at(view.device().index()));
  if (columns >= tuning.ordered_columns && may_walk) {
    return scatter(places, updates, combine, Meeting::Ordered);
  }

  // Copies of the table pay only while they are small beside the updates.
  constexpr int64_t kCopyRatio = 8;
  const int64_t table_size = reachable(places).numel();
  if (narrow && table_size <= kCopyRatio * view.numel()) {
    return write_widened(places, updates, combine);
  }
  if (combine != Combine::Assign && steps > 1 && view.numel() >= tuning.packet_threshold) {
    const int64_t shares = std::min({tuning.invocations / columns, view.size(dim),
                                     tuning.ordered_steps, view.numel() / table_size / kCopyRatio});
    if (shares > 1 && shares * columns >= tuning.ordered_columns) {
      return write_shares(places, updates, combine, dim, shares);
    }
  }
  if (!reproducible && kernels::has_atomics(combine, dtype)) {
    scatter(places, updates, combine, Meeting::Atomic);
  } else if (steps <= tuning.ordered_steps && may_walk) {
    scatter(places, updates, combine, Meeting::Ordered);
  } else {
    write_sorted(std::move(places), updates, combine);
  }
}

at::Scalar neutral_of(Combine combine, at::ScalarType dtype) {
  if (combine == Combine::Sum || combine == Combine::Product) return combine == Combine::Product;
  const bool lowest = combine == Combine::Maximum;
  if (dtype == at::kBool) return !lowest;
  if (c10::isFloatingType(dtype)) return lowest ? -INFINITY : INFINITY;
  return AT_DISPATCH_INTEGRAL_TYPES(dtype, "neutral_of", [&] {
    using Limits = std::numeric_limits<scalar_t>;
    return at::Scalar(lowest ? Limits::min() : Limits::max());
  });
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
