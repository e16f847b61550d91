// The six comparisons, and the operators that rest on them or on their results.
#include <ATen/ATen.h>
#include <ATen/NativeFunctions.h>

#include "csrc/ops/pointwise.h"

namespace torch_ext::ops {
namespace {

using namespace at::meta;

template <class WithTensor, class WithScalar>
void comparison(torch::Library& m, const char* name, Dtypes accepted) {
  const Pointwise op{{"compare", name}, accepted, Pointwise::kGivesBool};
  const std::string stem = name;
  pointwise<WithTensor>(m, (stem + ".Tensor").c_str(), (stem + ".Tensor_out").c_str(), op);
  // The scalar is already one of the iterator's inputs.
  structured<WithScalar>(m, (stem + ".Scalar").c_str(), (stem + ".Scalar_out").c_str(),
                         [op](auto& iter, auto&... /*arguments*/) { run_pointwise(op, iter); });
}

bool equal(const at::Tensor& self, const at::Tensor& other) {
  TORCH_CHECK(self.device() == other.device(),
              "Cannot compare two tensors on different devices. Got: ", self.device(), " and ",
              other.device());
  TORCH_EXT_IF_NAMED(if (!at::namedinference::are_names_equal(
                             self.unsafeGetTensorImpl(), other.unsafeGetTensorImpl())) return false;
                     const at::NoNamesGuard no_names;)
  return self.sizes() == other.sizes() && self.eq(other).all().item<bool>();
}

// ATen's front end copies CPU scalars to the device and casts whole operands first. The shader
// does both on the way.
at::Tensor& where_out(const at::Tensor& condition, const at::Tensor& self, const at::Tensor& other,
                      at::Tensor& out) {
  const at::ScalarType dtype = at::result_type(self, other);
  TORCH_CHECK(!out.defined() || out.scalar_type() == dtype, "Expected out type to be ", dtype,
              " but got ", out.scalar_type());
  if (condition.scalar_type() == at::kByte) {
    TORCH_WARN_ONCE(
        "where received a uint8 condition tensor. This behavior is deprecated and will be removed "
        "in a future version of PyTorch. Use a boolean condition instead.");
  } else {
    TORCH_CHECK(condition.scalar_type() == at::kBool,
                "where expected condition to be a boolean tensor, but got a tensor with dtype ",
                condition.scalar_type());
  }
  const at::Device device = (!condition.is_cpu() ? condition
                             : !self.is_cpu()    ? self
                                                 : other)
                                .device();
  auto iter = at::TensorIteratorConfig()
                  .check_all_same_dtype(false)
                  .check_all_same_device(false)
                  .declare_static_dtype_and_device(dtype, device)
                  .add_output(out)
                  .add_const_input(condition)
                  .add_const_input(self)
                  .add_const_input(other)
                  .build();
  kernels::Loop loop = kernels::loop_of(iter);
  for (size_t k = 1; k < loop.operands.size(); ++k)
    loop.operands[k].see_as(k == 1 ? at::kBool : dtype);
  kernels::elementwise({"move", "where", kernels::Function::kMovesOnly}, dtype, std::move(loop));
  if (!out.defined()) out = iter.output();
  return out;
}

at::Tensor where(const at::Tensor& condition, const at::Tensor& self, const at::Tensor& other) {
  at::Tensor result;
  return where_out(condition, self, other, result);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  constexpr Dtypes kOrdered = kReals | kBools;
  comparison<structured_eq_Tensor, structured_eq_Scalar>(m, "eq", kEverything);
  comparison<structured_ne_Tensor, structured_ne_Scalar>(m, "ne", kEverything);
  comparison<structured_lt_Tensor, structured_lt_Scalar>(m, "lt", kOrdered);
  comparison<structured_le_Tensor, structured_le_Scalar>(m, "le", kOrdered);
  comparison<structured_gt_Tensor, structured_gt_Scalar>(m, "gt", kOrdered);
  comparison<structured_ge_Tensor, structured_ge_Scalar>(m, "ge", kOrdered);
  m.impl("isnan", TORCH_FN(at::native::isnan));
  m.impl("equal", TORCH_FN(equal));
  m.impl("where.self", TORCH_FN(where));
  m.impl("where.self_out", TORCH_FN(where_out));
}

}  // namespace
}  // namespace torch_ext::ops
