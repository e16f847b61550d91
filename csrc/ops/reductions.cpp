// Reductions to one value for each result.
#include "csrc/ops/reductions.h"

#include <ATen/ATen.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/ReduceOps.h>

#include "csrc/kernels/order.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/structured.h"

namespace torch_ext::ops {

kernels::Loop reduction_over(at::TensorList results, const at::Tensor& self,
                             at::native::DimMask reduced, bool keepdim,
                             std::optional<at::ScalarType> position) {
  kernels::Loop loop = kernels::loop_of({self}, /*outputs=*/0);
  const int rank = loop.rank();
  const auto is_reduced = [&](int d) { return reduced[rank - 1 - d]; };
  for (const at::Tensor& result : results) {
    kernels::Operand output = kernels::loop_of({result}).operands[0];
    for (int d = 0; d < rank; ++d) {
      if (!is_reduced(d)) continue;
      if (!keepdim) output.strides.insert(output.strides.begin() + d, 0);
      output.strides[d] = 0;
    }
    output.strides.resize(rank);
    loop.operands.insert(loop.operands.begin() + loop.outputs++, std::move(output));
  }
  if (position) {
    c10::DimVector strides(rank, 0);
    int64_t count = 1;
    for (int d = 0; d < rank; ++d) {
      if (is_reduced(d)) strides[d] = std::exchange(count, count * loop.sizes[d]);
    }
    loop.add_index(strides, *position);
  }
  kernels::make_inner(loop, is_reduced);
  return loop;
}

namespace {

using namespace at::meta;
using kernels::Role;

struct Reduction {
  const char* name;
  Dtypes accepted;
  double of_nothing = NAN;  // The meta function refuses an empty input where there is none.
  enum Kind : uint8_t { Arithmetic, Mean, Extreme, Logical } kind = Arithmetic;
};

constexpr Reduction kSum{"sum", kNumbers | kBools, 0};
constexpr Reduction kMean{"mean", kInexact, NAN, Reduction::Mean};
constexpr Reduction kProd{"prod", kNumbers | kBools, 1};
constexpr Reduction kMax{"max", kReals | kBools, NAN, Reduction::Extreme};
constexpr Reduction kMin{"min", kReals | kBools, NAN, Reduction::Extreme};
constexpr Reduction kAll{"all", kEverything, 1, Reduction::Logical};
constexpr Reduction kAny{"any", kEverything, 0, Reduction::Logical};

// The shader casts the input to the result's dtype as it reads, so nothing is copied.
void run(const Reduction& op, const at::Tensor& self, at::native::DimMask reduced, bool keepdim,
         const at::Tensor& result) {
  const at::ScalarType dtype = op.kind == Reduction::Logical ? at::kBool : result.scalar_type();
  TORCH_CHECK(op.kind != Reduction::Mean || !c10::isIntegralType(dtype, true),
              "mean(): the result can't be cast to the desired output type ", dtype);
  if (self.numel() == 0) {
    if (result.numel() > 0) result.fill_(op.of_nothing);
    return;
  }
  check_dtype(op.name, dtype, op.accepted);
  kernels::Loop loop = reduction_over({result}, self, reduced, keepdim);
  at::ScalarType part = kernels::value_dtype(dtype);
  loop.operands[0].seen_as = dtype;
  // The CPU averages halves in float32 without rounding the input to them first.
  loop.operands[1].seen_as = op.kind == Reduction::Mean ? part : dtype;
  const int64_t count = loop.count(0, loop.inner);
  loop.operands.push_back(
      op.kind == Reduction::Mean
          ? kernels::constant(at::Scalar(count), c10::toRealValueType(part), Role::Side)
          : kernels::constant(0, Role::Side));
  if (op.kind == Reduction::Extreme) part = kernels::carrier_dtype(c10::elementSize(part));
  const char* file = op.kind == Reduction::Extreme ? "extremes" : "reductions";
  kernels::reduce({{file, op.name}, dtype, part}, std::move(loop));
}

// For operators where no dimensions means all of them.
template <const Reduction& kOp>
constexpr auto kOverDims = [](auto& op, const at::Tensor& self, at::OptionalIntArrayRef dims,
                              bool keepdim, auto... /*dtype*/) {
  run(kOp, self, at::native::make_dim_mask(dims, self.dim(), kOp.kind == Reduction::Logical),
      keepdim, op.output);
};

template <const Reduction& kOp>
constexpr auto kOverDim =
    [](auto& op, const at::Tensor& self, int64_t dim, bool keepdim, auto... /*dtype*/) {
      kOverDims<kOp>(op, self, at::IntArrayRef(dim), keepdim);
    };

template <const Reduction& kOp>
constexpr auto kOverAll =
    [](auto& op, const at::Tensor& self) { kOverDims<kOp>(op, self, std::nullopt, false); };

at::Tensor prod_of_all(const at::Tensor& self, std::optional<at::ScalarType> dtype) {
  at::Tensor result =
      at::empty({}, self.options().dtype(at::native::get_dtype_from_self(self, dtype, true)));
  run(kProd, self, at::native::DimMask().flip(), false, result);
  return result;
}

template <const Reduction& kOp>
at::Tensor extreme(const at::Tensor& self) {
  TORCH_CHECK(self.numel() > 0, kOp.name,
              "(): Expected reduction dim to be specified for input.numel() == 0. Specify the "
              "reduction dim with the 'dim' argument.");
  at::Tensor result = at::empty({}, self.options());
  run(kOp, self, at::native::DimMask().flip(), false, result);
  return result;
}

template <const Reduction& kOp>
at::Tensor& extreme_out(const at::Tensor& self, at::Tensor& out) {
  TORCH_CHECK(out.device() == self.device(), "Expected out tensor to have device ", self.device(),
              ", but got ", out.device(), " instead");
  TORCH_CHECK(c10::canCast(self.scalar_type(), out.scalar_type()), "result type ",
              self.scalar_type(), " can't be cast to the desired output type ", out.scalar_type());
  const at::Tensor result = extreme<kOp>(self);
  at::native::resize_output(out, {});
  return out.copy_(result);
}

void fold_plainly(const char* name, at::ScalarType dtype, kernels::Loop loop) {
  loop.operands[0].seen_as = dtype;
  loop.operands.push_back(kernels::constant(0, Role::Side));
  kernels::reduce({{"reductions", name}, dtype, kernels::value_dtype(dtype)}, std::move(loop));
}

void nansum(at::TensorIterator& iter) {
  TORCH_CHECK(runtime::kComplexNansumIsNotImplemented || !c10::isComplexType(iter.dtype()),
              "nansum does not support complex inputs");
  check_dtype("nansum", iter.dtype(), kFloats);
  kernels::Loop loop = kernels::loop_of(iter);
  kernels::make_inner(loop, [&](int d) { return iter.ndim() == 0 || iter.strides(0)[d] == 0; });
  fold_plainly("nansum", iter.dtype(), std::move(loop));
}

at::Tensor count_nonzero(const at::Tensor& self, at::IntArrayRef dims) {
  if (dims.empty()) {
    check_dtype("count_nonzero", self.scalar_type(), kNumbers | kBools | kComplex32);
  }
  at::Tensor result = at::native::create_reduction_result(self, dims, false, at::kLong);
  TORCH_EXT_IF_NAMED(if (!dims.empty()) at::namedinference::propagate_names_for_reduction(
                         result, self, dims, false);)
  if (self.numel() == 0) return result.zero_();
  kernels::Loop loop =
      reduction_over({result}, self, at::native::make_dim_mask(dims, self.dim()), false);
  loop.operands[1].seen_as = at::kBool;
  fold_plainly("sum", self.numel() <= INT32_MAX ? at::kInt : at::kLong, std::move(loop));
  return result;
}

constexpr auto kHash = [](auto& op, const at::Tensor& self, at::IntArrayRef dims, bool keepdim,
                          int64_t mode) {
  TORCH_CHECK(mode == 0, "Unknown hash_tensor mode: ", mode);
  if (self.numel() == 0) return void(op.output.zero_());
  check_dtype("hash_tensor", self.scalar_type(), kReals | kBools);
  kernels::Loop loop =
      reduction_over({op.output}, self, at::native::make_dim_mask(dims, self.dim()), keepdim);
  loop.operands[1].seen_as = self.is_floating_point() ? at::kDouble : at::kUInt64;
  fold_plainly("hash_tensor", at::kUInt64, std::move(loop));
};

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  structured<structured_sum_dim_IntList>(m, "sum.dim_IntList", "sum.IntList_out", kOverDims<kSum>);
  structured<structured_mean_dim>(m, "mean.dim", "mean.out", kOverDims<kMean>);
  structured<structured_prod_dim_int>(m, "prod.dim_int", "prod.int_out", kOverDim<kProd>);
  structured<structured_amax>(m, "amax", "amax.out", kOverDims<kMax>);
  structured<structured_amin>(m, "amin", "amin.out", kOverDims<kMin>);
  structured<structured_all>(m, "all", "all.all_out", kOverAll<kAll>);
  structured<structured_all_dim>(m, "all.dim", "all.out", kOverDim<kAll>);
  structured<structured_all_dims>(m, "all.dims", "all.dims_out", kOverDims<kAll>);
  structured<structured_any>(m, "any", "any.all_out", kOverAll<kAny>);
  structured<structured_any_dim>(m, "any.dim", "any.out", kOverDim<kAny>);
  structured<structured_any_dims>(m, "any.dims", "any.dims_out", kOverDims<kAny>);
  structured<structured_hash_tensor>(m, "hash_tensor", "hash_tensor.out", kHash);
  add_kernel(m, "nansum", TORCH_EXT_NATIVE(nansum, nansum));
  add_kernel(m, "nansum.out", TORCH_EXT_NATIVE(nansum_out, nansum_out));
  add_kernel(m, "count_nonzero.dim_IntList", count_nonzero);
  add_kernel(m, "prod", prod_of_all);
  add_kernel(m, "max", extreme<kMax>);
  add_kernel(m, "min", extreme<kMin>);
  add_kernel(m, "max.unary_out", extreme_out<kMax>);
  add_kernel(m, "min.unary_out", extreme_out<kMin>);
}

}  // namespace
}  // namespace torch_ext::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(nansum_stub, &torch_ext::ops::nansum)
}  // namespace at::native
