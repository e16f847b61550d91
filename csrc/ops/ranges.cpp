// arange, range, linspace and logspace. Endpoints and steps are rounded as the CPU rounds them.
#include <ATen/ATen.h>
#include <ATen/AccumulateType.h>
#include <ATen/Dispatch.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/RangeUtils.h>

#include <cmath>

#include "csrc/kernels/elementwise.h"
#include "csrc/ops/register.h"

namespace torch_ext::ops {
namespace {

using kernels::constant;
using kernels::Operand;

at::ScalarType index_dtype(const at::Tensor& out) {
  return out.numel() <= INT32_MAX ? at::kInt : at::kLong;
}

// A double as two floats: `Pair` in shaders/lib/pair.glsl.
Operand pair(double value) {
  const auto high = static_cast<float>(value);
  return constant(
      c10::complex<float>(high, std::isfinite(high) ? static_cast<float>(value - high) : 0));
}

// Element i of `out`, counted in row-major order whatever its shape, is name(i, constants...).
void generate(const char* name, at::ScalarType compute, const at::Tensor& out,
              std::initializer_list<Operand> constants) {
  at::assert_no_internal_overlap(out);
  kernels::Loop loop = kernels::loop_of({out});
  c10::DimVector strides(loop.rank());
  for (int d = 0; d < loop.rank(); ++d) strides[d] = loop.count(0, d);
  loop.add_index(strides, index_dtype(out));
  loop.operands.append(constants);
  loop.operands[0].seen_as = compute;
  kernels::elementwise({"range", name}, compute, std::move(loop));
}

template <class Element>
void fill_arange(const at::Scalar& start, const at::Scalar& end, const at::Scalar& step,
                 const at::Tensor& out) {
  using Wide = at::acc_type<Element, false>;
  const auto first = start.to<Wide>();
  const auto stride = step.to<Wide>();
  if constexpr (std::is_same_v<Element, float>) {
    // Scaling keeps both halves of the pairs, and every distance, in float32's normal range.
    const double largest = std::max(std::abs(start.toDouble()), std::abs(end.toDouble()));
    const float scale = largest > 0x1p120 ? 4 : largest < 0x1p-40 ? 0x1p-80F : 1;
    generate("arange_by_pairs", at::kFloat, out,
             {pair(first / scale), pair(out.numel() > 1 ? stride / scale : 0), constant(scale)});
  } else {
    generate("arange", constant(first).dtype, out, {constant(first), constant(stride)});
  }
}

// The size would be a division by zero.
void check_whole_step(const at::Scalar& step) {
  TORCH_CHECK_VALUE(step.toLong() != 0 || step.toDouble() == 0,
                    "step must be nonzero as an int64, but got ", step);
}

at::Tensor& arange_out(const at::Scalar& start, const at::Scalar& end, const at::Scalar& step,
                       at::Tensor& out) {
  AT_DISPATCH_ALL_TYPES_AND2(at::kHalf, at::kBFloat16, out.scalar_type(), "arange", [&] {
    if (out.scalar_type() == at::kLong) check_whole_step(step);
    const int64_t size = at::native::compute_arange_size<scalar_t>(start, end, step);
    if (out.numel() != size) {
      if (out.numel() > 0) {
        TORCH_WARN("The out tensor of shape ", out.sizes(),
                   " is resized to the computed number of elements, ", size);
      }
      out.resize_({size});
    }
    fill_arange<scalar_t>(start, end, step, out);
  });
  return out;
}

// Unlike arange, this includes the end.
at::Tensor& range_out(const at::Scalar& start, const at::Scalar& end, const at::Scalar& step,
                      at::Tensor& out) {
  AT_DISPATCH_ALL_TYPES_AND2(at::kHalf, at::kBFloat16, out.scalar_type(), "range", [&] {
    using Wide = at::acc_type<scalar_t, false>;
    if (std::is_integral_v<Wide>) check_whole_step(step);
    at::native::arange_check_bounds(start, end, step);
    const auto size =
        static_cast<int64_t>((end.to<Wide>() - start.to<Wide>()) / step.to<Wide>() + 1);
    if (out.numel() != size) out.resize_({size});
    fill_arange<scalar_t>(start, end, step, out);
  });
  return out;
}

void resize_to_steps(at::Tensor& out, int64_t steps) {
  TORCH_CHECK(steps >= 0, "number of steps must be non-negative");
  if (out.numel() != steps) out.resize_({steps});
}

at::Tensor& linspace_out(const at::Scalar& start, const at::Scalar& end, int64_t steps,
                         at::Tensor& out) {
  resize_to_steps(out, steps);
  if (steps <= 1) return steps == 0 ? out : out.fill_(start);
  AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND2(
      at::kHalf, at::kBFloat16, out.scalar_type(), "linspace", [&] {
        using Step = std::conditional_t<std::is_integral_v<scalar_t>, double, scalar_t>;
        const auto first = static_cast<Step>(start.to<scalar_t>());
        const auto last = static_cast<Step>(end.to<scalar_t>());
        const Step step = (last - first) / static_cast<Step>(steps - 1);
        generate("linspace", constant(step).dtype, out,
                 {constant(at::Scalar(steps), index_dtype(out)), constant(first), constant(last),
                  constant(step)});
      });
  return out;
}

template <class Element>
void fill_logspace(Element start, Element end, int64_t steps, double base, const at::Tensor& out) {
  const Operand count = constant(at::Scalar(steps), index_dtype(out));
  if constexpr (c10::is_complex<Element>::value) {
    const Element step = (end - start) / static_cast<Element>(steps - 1);
    generate("logspace", out.scalar_type(), out,
             {count, constant(start), constant(end), constant(step), constant(Element(base))});
  } else {
    const double step = static_cast<double>(end - start) / static_cast<double>(steps - 1);
    const auto first = static_cast<double>(start);
    const auto last = static_cast<double>(end);
    // For a negative base, float64's own rounding decides which exponents are whole numbers.
    const bool in_float64 = std::is_integral_v<Element> || std::is_same_v<Element, double> ||
                            (base <= 0 && kernels::loop_of({out}).device->capabilities().float64);
    if (in_float64) {
      generate("logspace", at::kDouble, out,
               {count, constant(first), constant(last), constant(step), constant(base)});
    } else {
      // Only the sign and the kind of the base matter beside its logarithm.
      const double kind =
          std::isfinite(base) && base != 0 && base != 1 ? std::copysign(2.0, base) : base;
      generate("logspace_by_pairs", at::kFloat, out,
               {count, pair(first), pair(last), pair(step), constant(static_cast<float>(kind)),
                pair(std::log(std::abs(base)))});
    }
  }
}

at::Tensor& logspace_out(const at::Scalar& start, const at::Scalar& end, int64_t steps, double base,
                         at::Tensor& out) {
  resize_to_steps(out, steps);
  if (steps == 0) return out;
  if (steps == 1) {
    return out.fill_(out.is_complex() ? at::Scalar(std::pow(base, start.toComplexDouble()))
                                      : at::Scalar(std::pow(base, start.toDouble())));
  }
  AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND2(
      at::kHalf, at::kBFloat16, out.scalar_type(), "logspace",
      [&] { fill_logspace(start.to<scalar_t>(), end.to<scalar_t>(), steps, base, out); });
  return out;
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  add_kernel(m, "arange.start_out", arange_out);
  add_kernel(m, "range.out", range_out);
  add_kernel(m, "linspace.out", linspace_out);
  add_kernel(m, "logspace.out", logspace_out);
}

}  // namespace
}  // namespace torch_ext::ops
