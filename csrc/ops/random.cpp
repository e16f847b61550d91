// Distributions that fill a tensor, behind ATen's front ends, and permutations.
#include "csrc/ops/random.h"

#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <ATen/native/Resize.h>
#include <ATen/native/TensorFactories.h>
#include <ATen/native/UnaryOps.h>

#include <bit>

#include "csrc/ops/pointwise.h"

namespace torch_ext::ops {
namespace {

using kernels::constant;
using kernels::Function;
using kernels::number;
using kernels::Operand;

void fill(const char* name, at::ScalarType compute, const at::Tensor& out,
          std::initializer_list<Operand> constants, const OptionalGenerator& generator) {
  kernels::Loop loop = sampling_loop({out}, constants);
  loop.operands[0].seen_as = compute;
  kernels::draw({"random", name}, compute, std::move(loop), generator);
}

void fill_floats(const char* name, const at::Tensor& out, double first, double second,
                 const OptionalGenerator& generator) {
  const at::ScalarType dtype = out.scalar_type();
  check_dtype(name, dtype, kFloats);
  fill(name, dtype, out, {number(first, dtype), number(second, dtype)}, generator);
}

void uniform(at::TensorIteratorBase& iter, double from, double to, OptionalGenerator generator) {
  fill("uniform", iter.dtype(), iter.output(),
       {constant(from, iter.dtype()), constant(to, iter.dtype())}, generator);
}

void normal(const at::TensorBase& out, double mean, double std, OptionalGenerator generator) {
  fill_floats("normal", at::Tensor(out), mean, std, generator);
}

void log_normal(at::TensorIteratorBase& iter, double mean, double std,
                OptionalGenerator generator) {
  fill_floats("log_normal", iter.output(), mean, std, generator);
}

void cauchy(at::TensorIteratorBase& iter, double median, double width,
            OptionalGenerator generator) {
  fill_floats("cauchy", iter.output(), median, width, generator);
}

void exponential(at::TensorIteratorBase& iter, double rate, OptionalGenerator generator) {
  TORCH_CHECK(at::isFloatingType(iter.dtype()),
              "The exponential distribution needs a floating-point dtype, not ", iter.dtype());
  // Callers divide by the variate or take its logarithm, and float16 would round some to 0.
  const double least = iter.dtype() == at::kHalf ? 0x1p-24 : 0;
  fill_floats("exponential", iter.output(), 1 / rate, least, generator);
}

void geometric(at::TensorIteratorBase& iter, double p, OptionalGenerator generator) {
  check_dtype("geometric", iter.dtype(), kReals);
  // Counts this large would leave gaps in float32.
  const bool wide = iter.dtype() == at::kDouble || (is_among(iter.dtype(), kIntegers) && p < 1e-5);
  const at::ScalarType compute = wide ? at::kDouble : at::kFloat;
  fill("geometric", compute, iter.output(), {number(-1 / std::log1p(-p), compute)}, generator);
}

void integers(at::TensorIteratorBase& iter, uint64_t range, int64_t first,
              OptionalGenerator generator) {
  const char* name = range > uint64_t{1} << 40 ? "random_wide" : "random";
  fill(name, at::kLong, iter.output(), {constant(first), constant(range)}, generator);
}

void any_int64(at::TensorIteratorBase& iter, OptionalGenerator generator) {
  check_dtype("random", iter.dtype(), kIntegers | (kFloats & ~dtypes(at::kHalf)));
  TORCH_CHECK(iter.dtype() == at::kLong || at::isFloatingType(iter.dtype()),
              "The full 64-bit range needs int64, float64, float32 or bfloat16");
  integers(iter, 0, 0, std::move(generator));
}

// From 0 for as long as the dtype holds every integer.
void natural_numbers(at::TensorIteratorBase& iter, OptionalGenerator generator) {
  AT_DISPATCH_ALL_TYPES_AND3(at::kHalf, at::kBFloat16, at::kBool, iter.dtype(), "random", [&] {
    const uint64_t power = uint64_t{1} << std::numeric_limits<scalar_t>::digits;
    integers(iter, power + (std::is_integral_v<scalar_t> ? 0 : 1), 0, generator);
  });
}

void flip_coins(kernels::Loop loop, const OptionalGenerator& generator) {
  check_dtype("bernoulli", loop.operands[0].dtype, kReals | kBools);
  check_dtype("bernoulli", loop.operands[1].dtype, kFloats);
  loop.operands[0].seen_as = at::kBool;
  const at::ScalarType compute = loop.operands[1].dtype;
  kernels::draw({"random", "bernoulli", Function::kFaults}, compute, std::move(loop), generator);
}

void bernoulli(const at::TensorBase& out, double p, OptionalGenerator generator) {
  flip_coins(sampling_loop({at::Tensor(out)}, {number(p, out.scalar_type())}), generator);
}

void bernoulli_each(const at::TensorBase& out, const at::TensorBase& p,
                    OptionalGenerator generator) {
  const at::Tensor moved = at::Tensor(p).to(out.device());
  flip_coins(sampling_loop({at::Tensor(out), moved.expand(out.sizes())}), generator);
}

// ATen's own forms of this wait for the device to check `std`.
template <class Mean>
at::Tensor& normal_out(Mean mean, const at::Tensor& std, OptionalGenerator generator,
                       at::Tensor& out) {
  if (std.is_cpu() || !is_among(std.scalar_type(), kReals)) {
    return at::native::normal_out(mean, std, std::move(generator), out);
  }
  at::Tensor checked = at::empty_like(std);
  run_pointwise({{"random", "normal_std", Function::kFaults}, kReals},
                at::TensorIterator::unary_op(checked, std));
  if constexpr (std::is_same_v<Mean, double>) {
    at::native::resize_output(out, std.sizes());
  } else {
    at::native::resize_output(out, at::infer_size(mean.sizes(), std.sizes()));
  }
  return out.normal_(0, 1, std::move(generator)).mul_(checked).add_(mean);
}

at::Tensor normal_of_std(double mean, const at::Tensor& std, OptionalGenerator generator) {
  at::Tensor out = at::empty_like(std, at::MemoryFormat::Contiguous);
  return normal_out(mean, std, std::move(generator), out);
}

at::Tensor normal_of_both(const at::Tensor& mean, const at::Tensor& std,
                          OptionalGenerator generator) {
  at::Tensor out = at::empty(at::infer_size(mean.sizes(), std.sizes()), mean.options());
  return normal_out<const at::Tensor&>(mean, std, std::move(generator), out);
}

at::Tensor& randperm_out(int64_t n, OptionalGenerator generator, at::Tensor& out) {
  TORCH_CHECK(n >= 0, "n must be non-negative, got ", n);
  at::native::check_supported_max_int_with_precision(n, out);
  check_dtype("randperm", out.scalar_type(), kReals);
  out.resize_({n});
  // A smaller table than 16 by 16 would need more rounds to mix.
  const int shift = std::max(static_cast<int>(std::bit_width(static_cast<uint64_t>(n))) / 2, 4);
  const int rows = std::max(static_cast<int>((n - 1) >> shift) + 1, 16);
  kernels::Loop loop = sampling_loop({out}, {constant(n), constant(shift), constant(rows)});
  loop.operands[0].seen_as = at::kLong;
  kernels::draw({"random", "randperm", Function::kUnpacked}, at::kLong, std::move(loop), generator);
  return out;
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  add_kernel(m, "uniform_", at::native::uniform_);
  add_kernel(m, "normal_", at::native::normal_);
  add_kernel(m, "normal.Tensor_float", TORCH_EXT_NATIVE(normal, normal_Tensor_float));
  add_kernel(m, "normal.Tensor_float_out", TORCH_EXT_NATIVE(normal_out, normal_Tensor_float_out));
  add_kernel(m, "normal.float_Tensor", normal_of_std);
  add_kernel(m, "normal.float_Tensor_out", normal_out<double>);
  add_kernel(m, "normal.Tensor_Tensor", normal_of_both);
  add_kernel(m, "normal.Tensor_Tensor_out", normal_out<const at::Tensor&>);
  add_kernel(m, "log_normal_", at::native::log_normal_);
  add_kernel(m, "cauchy_", at::native::cauchy_);
  add_kernel(m, "exponential_", at::native::exponential_);
  add_kernel(m, "geometric_", at::native::geometric_);
  add_kernel(m, "random_", TORCH_EXT_NATIVE(random_, random_));
  add_kernel(m, "random_.to", TORCH_EXT_NATIVE(random_, random__to));
  add_kernel(m, "random_.from", TORCH_EXT_NATIVE(random_, random__from));
  add_kernel(m, "bernoulli_.float", TORCH_EXT_NATIVE(bernoulli_, bernoulli__float));
  add_kernel(m, "bernoulli_.Tensor", TORCH_EXT_NATIVE(bernoulli_, bernoulli__Tensor));
  add_kernel(m, "bernoulli.out", at::native::bernoulli_out);
  add_kernel(m, "randperm.generator_out", randperm_out);
}

}  // namespace
}  // namespace torch_ext::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(uniform_stub, &torch_ext::ops::uniform)
REGISTER_PRIVATEUSE1_DISPATCH(normal_stub, &torch_ext::ops::normal)
REGISTER_PRIVATEUSE1_DISPATCH(log_normal_stub, &torch_ext::ops::log_normal)
REGISTER_PRIVATEUSE1_DISPATCH(cauchy_stub, &torch_ext::ops::cauchy)
REGISTER_PRIVATEUSE1_DISPATCH(exponential_stub, &torch_ext::ops::exponential)
REGISTER_PRIVATEUSE1_DISPATCH(geometric_stub, &torch_ext::ops::geometric)
REGISTER_PRIVATEUSE1_DISPATCH(random_from_to_stub, &torch_ext::ops::integers)
REGISTER_PRIVATEUSE1_DISPATCH(random_full_64_bits_range_stub, &torch_ext::ops::any_int64)
REGISTER_PRIVATEUSE1_DISPATCH(random_stub, &torch_ext::ops::natural_numbers)
REGISTER_PRIVATEUSE1_DISPATCH(bernoulli_scalar_stub, &torch_ext::ops::bernoulli)
REGISTER_PRIVATEUSE1_DISPATCH(bernoulli_tensor_stub, &torch_ext::ops::bernoulli_each)
}  // namespace at::native
