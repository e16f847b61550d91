// Selection and filling by a mask.
#include <ATen/ATen.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/Resize.h>

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/scan.h"
#include "csrc/ops/places.h"
#include "csrc/ops/register.h"

namespace torch_ext::ops {
namespace {

constexpr Dtypes kMasked = kNumbers | kBools | kComplex32;

// For each nonzero element, how many come before it in row-major order. The others are negative.
at::Tensor slots_of(const at::Tensor& mask) {
  const at::ScalarType dtype = mask.numel() <= INT32_MAX / 2 ? at::kInt : at::kLong;
  at::Tensor slots = at::empty(mask.sizes(), mask.options().dtype(dtype));
  const bool is_flat = mask.dim() <= 1 || mask.is_contiguous();
  const at::Tensor flat =
      (is_flat ? mask : mask.to(at::kBool, false, false, at::MemoryFormat::Contiguous)).reshape(-1);
  kernels::Loop loop = kernels::loop_of({slots.view(-1), flat});
  loop.operands[1].seen_as = at::kBool;
  loop.operands.push_back(kernels::constant(0, kernels::Role::Side));
  kernels::scan({{"slots", "slots"}, dtype, dtype}, std::move(loop));
  return slots;
}

// Waits for the device.
int64_t count_of(const at::Tensor& slots) {
  if (slots.numel() == 0) return 0;
  const auto last = slots.view(-1)[-1].item<int64_t>();
  return last < 0 ? ~last : last + 1;
}

// Puts each value in its slot of a vector. Slots beyond its end are dropped.
void pack(const char* name, const at::Tensor& vector, const at::Tensor& slots,
          const at::Tensor& values) {
  if (vector.numel() == 0) return;
  const Places places = elements_of({name}, vector, slots);
  kernels::scatter(places.bounds, places.axes, loop_over(places.view, values, slots));
}

at::Tensor& masked_select_out(const at::Tensor& self, const at::Tensor& mask, at::Tensor& out) {
  TORCH_EXT_IF_NAMED(at::namedinference::compute_broadcast_outnames(self, mask);
                     const at::NoNamesGuard no_names;)
  TORCH_CHECK(mask.scalar_type() == at::kBool, "masked_select: expected BoolTensor for mask");
  TORCH_CHECK(self.scalar_type() == out.scalar_type(),
              "masked_select(): self and result must have the same scalar type");
  check_dtype("masked_select", self.scalar_type(), kMasked | kFloat8s);
  at::assert_no_internal_overlap(out);
  at::assert_no_overlap(out, self);
  at::assert_no_overlap(out, mask);
  const auto [selected, values] = at::expand_outplace(mask, self);
  const at::Tensor slots = slots_of(*selected);
  at::native::resize_output(out, {count_of(slots)});
  pack("masked_select", out, slots, *values);
  return out;
}

at::Tensor masked_select(const at::Tensor& self, const at::Tensor& mask) {
  at::Tensor result = at::empty({0}, self.options());
  return masked_select_out(self, mask, result);
}

at::Tensor& masked_scatter(at::Tensor& self, const at::Tensor& mask, const at::Tensor& source) {
  at::assert_no_internal_overlap(self);
  TORCH_CHECK(self.scalar_type() == source.scalar_type(),
              "masked_scatter: expected self and source to have same dtypes but got ",
              self.scalar_type(), " and ", source.scalar_type());
  const auto selected = at::expand_inplace(self, mask, "masked_scatter_");
  TORCH_CHECK(mask.scalar_type() == at::kBool,
              "masked_scatter_ only supports boolean masks, but got mask with dtype ",
              mask.dtype());
  check_dtype("masked_scatter", self.scalar_type(), kNumbers | kBools);
  const at::Tensor values = source.is_alias_of(self) ? source.clone() : source;
  read(elements_of({"masked_scatter", kernels::kIndexOutOfRange, Bounds::kSkips}, values,
                   slots_of(*selected)),
       self);
  return self;
}

// ATen's own counts the mask on the host.
at::Tensor masked_scatter_backward(const at::Tensor& gradient, const at::Tensor& mask,
                                   at::IntArrayRef sizes) {
  at::Tensor result = gradient.new_zeros(sizes);
  const auto [selected, values] = at::expand_outplace(mask, gradient);
  pack("masked_scatter_backward", result.view(-1), slots_of(*selected), *values);
  return result;
}

at::Tensor checked_slots(const at::Tensor& self, const at::Tensor& out) {
  TORCH_CHECK(out.scalar_type() == at::kLong,
              "nonzero: Expected out tensor to have scalar type Long but got scalar type ",
              out.scalar_type());
  check_dtype("nonzero", self.scalar_type(), kMasked);
  at::assert_no_internal_overlap(out);
  at::assert_no_overlap(out, self);
  return slots_of(self);
}

void pack_coordinates(const at::Tensor& slots, const at::Tensor& out) {
  for (int64_t d = 0; d < slots.dim(); ++d) {
    at::DimVector sizes(slots.dim(), 1);
    sizes[d] = slots.size(d);
    pack("nonzero", out.select(1, d), slots,
         at::arange(slots.size(d), slots.options().dtype(at::kLong)).view(sizes));
  }
}

at::Tensor& nonzero_out(const at::Tensor& self, at::Tensor& out) {
  const at::Tensor slots = checked_slots(self, out);
  const int64_t count = count_of(slots);
  if (at::native::resize_output(out, {count, self.dim()})) out.as_strided_(out.sizes(), {1, count});
  pack_coordinates(slots, out);
  return out;
}

at::Tensor nonzero(const at::Tensor& self) {
  at::Tensor result = self.new_empty({0}, at::kLong);
  return nonzero_out(self, result);
}

at::Tensor& nonzero_static_out(const at::Tensor& self, int64_t size, int64_t fill,
                               at::Tensor& out) {
  TORCH_CHECK(size >= 0, "nonzero_static: 'size' must be an non-negative integer");
  const at::Tensor slots = checked_slots(self, out);
  at::native::resize_output(out, {size, self.dim()});
  pack_coordinates(slots, out.fill_(fill));
  return out;
}

at::Tensor nonzero_static(const at::Tensor& self, int64_t size, int64_t fill) {
  at::Tensor result = self.new_empty({0}, at::kLong);
  return nonzero_static_out(self, size, fill, result);
}

void fill_where(const at::Tensor& out, const at::Tensor& self, const at::Tensor& mask,
                const at::Tensor& value) {
  check_dtype("masked_fill", self.scalar_type(), kMasked);
  // The iterator takes only one scalar from the CPU, and the mask may be that.
  const at::Tensor fill = mask.is_cpu() ? value.to(out.device()) : value;
  kernels::elementwise({"move", "where", kernels::Function::kMovesOnly}, self.scalar_type(),
                       loop_over(out, mask, {fill, self}));
}

void check_mask(const at::Tensor& mask) {
  TORCH_CHECK(mask.scalar_type() == at::kBool,
              "masked_fill_ only supports boolean masks, but got mask with dtype ", mask.dtype());
}

template <class Value>
at::Tensor& masked_fill_in_place(at::Tensor& self, const at::Tensor& mask, const Value& value) {
  TORCH_EXT_IF_NAMED(const auto names =
                         at::namedinference::broadcast_to_outnames(self, mask, "masked_fill_");)
  check_mask(mask);
  at::assert_no_partial_overlap(self, mask);
  {
    TORCH_EXT_IF_NAMED(const at::NoNamesGuard no_names;)
    // An element that a broadcast repeats is filled if any of its places is selected.
    at::Tensor target = self;
    at::Tensor selected = mask;
    for (int64_t d = 0; d < self.dim(); ++d) {
      if (self.stride(d) != 0 || self.size(d) <= 1) continue;
      selected = selected.expand(target.sizes()).any(d, /*keepdim=*/true);
      target = target.narrow(d, 0, 1);
    }
    fill_where(target, target, selected, fill_value("masked_fill_", self, value));
  }
  TORCH_EXT_IF_NAMED(at::namedinference::propagate_names_if_nonempty(self, names);)
  return self;
}

// One pass, where ATen's own clones first.
template <class Value>
at::Tensor masked_fill(const at::Tensor& self, const at::Tensor& mask, const Value& value) {
  TORCH_EXT_IF_NAMED(const auto names =
                         at::namedinference::broadcast_to_outnames(mask, self, "masked_fill");)
  check_mask(mask);
  at::Tensor result = at::empty(at::infer_size(mask.sizes(), self.sizes()), self.options());
  {
    TORCH_EXT_IF_NAMED(const at::NoNamesGuard no_names;)
    fill_where(result, self, mask, fill_value("masked_fill_", self, value));
  }
  TORCH_EXT_IF_NAMED(at::namedinference::propagate_names_if_nonempty(result, names);)
  return result;
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("masked_fill.Scalar", TORCH_FN(masked_fill<at::Scalar>));
  m.impl("masked_fill.Tensor", TORCH_FN(masked_fill<at::Tensor>));
  m.impl("masked_fill_.Scalar", TORCH_FN(masked_fill_in_place<at::Scalar>));
  m.impl("masked_fill_.Tensor", TORCH_FN(masked_fill_in_place<at::Tensor>));
  m.impl("masked_scatter_", TORCH_FN(masked_scatter));
  m.impl("masked_scatter_backward", TORCH_FN(masked_scatter_backward));
  m.impl("masked_select", TORCH_FN(masked_select));
  m.impl("masked_select.out", TORCH_FN(masked_select_out));
  m.impl("nonzero", TORCH_FN(nonzero));
  m.impl("nonzero.out", TORCH_FN(nonzero_out));
  m.impl("nonzero_static", TORCH_FN(nonzero_static));
  m.impl("nonzero_static.out", TORCH_FN(nonzero_static_out));
}

}  // namespace
}  // namespace torch_ext::ops
