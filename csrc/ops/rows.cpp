#include "csrc/ops/rows.h"

#include <ATen/TensorUtils.h>

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/order.h"
#include "csrc/ops/dtypes.h"
#include "csrc/runtime/device.h"

namespace torch_ext::ops {

using kernels::Role;

at::DimVector RowShape::sizes_along(Dims dims) const {
  at::DimVector along = sizes;
  for (size_t d = 0; d < along.size(); ++d) along[d] = dims[d] ? along[d] : 1;
  return along;
}

RowLoop::RowLoop(const char* name, const at::Tensor& input, const RowShape& shape)
    : name_(name),
      shape_(shape),
      compute_(input.scalar_type() == at::kDouble ? at::kDouble : at::kFloat),
      loop_{&runtime::device_at(input.device().index()), shape.sizes, {}, /*outputs=*/0} {
  check_dtype(name, input.scalar_type(), kFloats);
}

RowLoop& RowLoop::add(const at::Tensor& tensor, Per per, Role role, bool written) {
  const at::DimVector sizes = shape_.sizes_along(per == Per::Element ? ~Dims()
                                                 : per == Per::Row   ? ~shape_.row
                                                                     : shape_.weight);
  const int64_t count = c10::multiply_integers(sizes);
  TORCH_CHECK(tensor.defined(), name_, ": a tensor of shape ", sizes, " is missing");
  TORCH_CHECK(tensor.numel() == count, name_, ": expected a tensor of ", count,
              " elements, but got one of shape ", tensor.sizes());
  // The check at registration lets a CPU scalar through.
  TORCH_CHECK(tensor.is_privateuseone(),
              "Expected all tensors to be on the same device, but found one on ", tensor.device());
  auto strides = at::detail::computeStride(tensor.sizes(), tensor.strides(), sizes);
  if (!strides) {
    TORCH_CHECK(!written, name_, ": cannot write to a tensor of shape ", tensor.sizes());
    return add(copies_.emplace_back(tensor.contiguous()), per, role);
  }
  for (size_t d = 0; d < sizes.size(); ++d) {
    (*strides)[d] *= sizes[d] == 1 ? 0 : tensor.element_size();
  }
  kernels::Operand& operand = loop_.operands.emplace_back(kernels::origin_of(tensor, written));
  operand.seen_as = compute_;
  operand.role = role;
  operand.strides = *std::move(strides);
  return *this;
}

RowLoop& RowLoop::add(double value, Role role) {
  loop_.operands.push_back(kernels::number(value, compute_, role));
  return *this;
}

RowLoop& RowLoop::output(const at::Tensor& tensor, Per per) {
  ++loop_.outputs;
  return add(tensor, per, Role::Data, /*written=*/true);
}

RowLoop& RowLoop::data(const at::Tensor& tensor, Per per, std::optional<double> otherwise) {
  return !tensor.defined() && otherwise ? data(*otherwise) : add(tensor, per, Role::Data);
}

RowLoop& RowLoop::data(double value) {
  return add(value, Role::Data);
}

RowLoop& RowLoop::side(const at::Tensor& tensor) {
  return add(tensor, Per::Row, Role::Side);
}

RowLoop& RowLoop::side(double value) {
  return add(value, Role::Side);
}

kernels::Loop RowLoop::with_inner(Dims dims) {
  // GLSL has no way to leave out an empty list of arguments.
  if (loop_.operands.back().role != Role::Side) side(0);
  kernels::make_inner(loop_, [&](int d) { return dims[d]; });
  return std::move(loop_);
}

void RowLoop::map_rows(const char* file, int parts, int summary) {
  kernels::map_rows({{file, name_}, parts, summary}, compute_, with_inner(shape_.row));
}

void RowLoop::fold_rows(const char* file, int parts, int summary) {
  kernels::fold_rows({{file, name_}, parts, summary}, compute_, with_inner(shape_.row));
}

void RowLoop::reduce_to_weights(const char* file, int parts) {
  kernels::reduce({{file, name_}, compute_, compute_, parts}, with_inner(~shape_.weight));
}

void RowLoop::map_elements(const char* file) {
  kernels::sort_and_merge(loop_, 0, loop_.rank(), 0);
  kernels::elementwise({file, name_}, compute_, std::move(loop_));
}

}  // namespace torch_ext::ops
