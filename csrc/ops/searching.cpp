// searchsorted, bucketize and isin.
#include <ATen/ATen.h>
#include <ATen/native/BucketizationUtils.h>
#include <ATen/native/Resize.h>

#include "csrc/kernels/search.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/sorting.h"
#include "csrc/ops/structured.h"
#include "csrc/ops/tensors.h"

namespace torch_ext::ops {
namespace {

using at::Tensor;
using Side = std::optional<std::string_view>;

void search(const char* predicate, at::ScalarType common, Tensor boundaries, Tensor values,
            const Tensor& out) {
  if (boundaries.size(-1) == 0) {
    out.zero_();
    return;
  }
  if (boundaries.is_alias_of(out)) boundaries = boundaries.clone();
  if (values.is_alias_of(out)) values = values.clone();
  const Tensor first = boundaries.dim() == 1 ? boundaries[0] : boundaries.narrow(-1, 0, 1);
  kernels::search({"search", predicate, kernels::Function::kMovesOnly}, common,
                  kernels::loop_of(at::TensorIteratorConfig()
                                       .check_all_same_dtype(false)
                                       .resize_outputs(false)
                                       .add_output(out)
                                       .add_const_input(first)
                                       .add_const_input(values)
                                       .build()),
                  boundaries.size(-1), boundaries.stride(-1) * boundaries.element_size());
}

Tensor as_tensor(const Tensor& values, const Tensor& /*beside*/) {
  return values;
}

Tensor as_tensor(const at::Scalar& value, const Tensor& beside) {
  return at::native::wrapped_scalar_tensor(value, beside.device());
}

template <class Values>
Tensor& searchsorted_out(const Tensor& sequence, const Values& self, bool out_int32, bool right,
                         Side side, const std::optional<Tensor>& sorter, Tensor& out) {
  const Tensor values = as_tensor(self, sequence);
  // ATen would wait to check the sorter's range. gather reports it instead.
  at::native::searchsorted_pre_check(sequence, values, out, out_int32, right, side, {});
  Tensor boundaries = sequence;
  if (is_given(sorter)) {
    TORCH_CHECK(sorter->sizes() == sequence.sizes(),
                "torch.searchsorted(): boundary and sorter must have the same size, but got ",
                sequence.sizes(), " and ", sorter->sizes());
    TORCH_CHECK(sorter->scalar_type() == at::kLong,
                "torch.searchsorted(): sorter must be a tensor of long dtype but got dtype ",
                sorter->scalar_type());
    boundaries = sequence.gather(-1, *sorter);
  }
  at::native::resize_output(out, values.sizes());
  if (values.numel() == 0) return out;
  const at::ScalarType common = at::result_type(sequence, self);
  check_dtype("searchsorted", common, kReals);
  search(right || side == "right" ? "search_right" : "search_left", common, boundaries, values,
         out);
  return out;
}

Tensor no_positions(const Tensor& boundaries, bool out_int32) {
  return at::empty({0}, boundaries.options().dtype(out_int32 ? at::kInt : at::kLong));
}

template <class Values>
Tensor searchsorted(const Tensor& sequence, const Values& self, bool out_int32, bool right,
                    Side side, const std::optional<Tensor>& sorter) {
  Tensor out = no_positions(sequence, out_int32);
  return searchsorted_out(sequence, self, out_int32, right, side, sorter, out);
}

template <class Values>
Tensor& bucketize_out(const Values& self, const Tensor& boundaries, bool out_int32, bool right,
                      Tensor& out) {
  TORCH_CHECK(boundaries.dim() == 1, "boundaries tensor must be 1 dimension, but got dim(",
              boundaries.dim(), ")");
  return searchsorted_out(boundaries, self, out_int32, right, {}, {}, out);
}

template <class Values>
Tensor bucketize(const Values& self, const Tensor& boundaries, bool out_int32, bool right) {
  Tensor out = no_positions(boundaries, out_int32);
  return bucketize_out(self, boundaries, out_int32, right, out);
}

void compare(Tensor& out, const Tensor& elements, const Tensor& other, bool invert) {
  invert ? at::ne_out(out, elements, other) : at::eq_out(out, elements, other);
}

// Compares each element with the smallest member that is not below it, or else with the largest.
void look_up(Tensor& out, const Tensor& elements, const Tensor& members, bool invert) {
  at::native::resize_output(out, elements.sizes());  // The meta function skips this for a scalar.
  if (elements.numel() == 0) return;
  const at::ScalarType common = at::result_type(elements, members);
  // From this size on the CPU sorts too, and so takes more dtypes.
  const bool many = members.numel() >= static_cast<int64_t>(10 * std::pow(elements.numel(), 0.145));
  check_dtype("isin", common, many ? kReals | kWideUnsigned : kReals);
  if (members.numel() == 0) {
    out.fill_(invert);
    return;
  }
  const Tensor wanted = as_signed(elements.to(common));
  const Tensor row = as_signed(members.to(common));
  if (row.numel() == 1) return compare(out, wanted, row.squeeze(), invert);
  const Tensor sorted = std::get<0>(row.reshape(-1).sort());
  const at::ScalarType index = sorted.numel() > INT32_MAX ? at::kLong : at::kInt;
  const Tensor found = at::empty(out.sizes(), out.options().dtype(index));
  search("search_in_sort_order", sorted.scalar_type(), sorted.slice(0, 0, -1), wanted, found);
  compare(out, wanted, sorted.index_select(0, found.view(-1)).view(out.sizes()), invert);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("searchsorted.Tensor", searchsorted<Tensor>);
  m.impl("searchsorted.Scalar", searchsorted<at::Scalar>);
  m.impl("searchsorted.Tensor_out", searchsorted_out<Tensor>);
  m.impl("searchsorted.Scalar_out", searchsorted_out<at::Scalar>);
  m.impl("bucketize.Tensor", bucketize<Tensor>);
  m.impl("bucketize.Scalar", bucketize<at::Scalar>);
  m.impl("bucketize.Tensor_out", bucketize_out<Tensor>);

  const auto in_tensor = [](auto& op, const auto& elements, const Tensor& members,
                            bool /*assume_unique*/, bool invert) {
    look_up(op.output, as_tensor(elements, members), members, invert);
  };
  const auto in_scalar = [](auto& op, const Tensor& elements, const at::Scalar& member,
                            bool /*assume_unique*/, bool invert) {
    compare(op.output, elements, at::native::wrapped_scalar_tensor(member), invert);
  };
  using namespace at::meta;
  structured<structured_isin_Tensor_Tensor>(m, "isin.Tensor_Tensor", "isin.Tensor_Tensor_out",
                                            in_tensor);
  structured<structured_isin_Scalar_Tensor>(m, "isin.Scalar_Tensor", "isin.Scalar_Tensor_out",
                                            in_tensor);
  structured<structured_isin_Tensor_Scalar>(m, "isin.Tensor_Scalar", "isin.Tensor_Scalar_out",
                                            in_scalar);
}

}  // namespace
}  // namespace torch_ext::ops
