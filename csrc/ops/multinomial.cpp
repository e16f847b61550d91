// Draws categories by their weights. ATen's front end would wait for the device to check them.
#include <ATen/ATen.h>

#include <bit>

#include "csrc/kernels/elementwise.h"
#include "csrc/ops/random.h"
#include "csrc/ops/register.h"

namespace torch_ext::ops {
namespace {

constexpr kernels::Function step(const char* name) {
  return {"multinomial", name, kernels::Function::kFaults};
}

void draw_distinct(const at::Tensor& weights, const OptionalGenerator& generator,
                   const at::Tensor& out) {
  const at::ScalarType dtype = at::toOpMathType(weights.scalar_type());
  const at::Tensor scores = at::empty(weights.sizes(), weights.options().dtype(dtype));
  kernels::draw(step("multinomial_race"), dtype, sampling_loop({scores, weights}), generator);
  const int64_t count = out.size(-1);
  const auto [best, winners] = count == 1 ? scores.max(-1, /*keepdim=*/true) : scores.topk(count);
  kernels::elementwise(step("multinomial_winners"), dtype,
                       sampling_loop({out, winners, best.narrow(-1, 0, 1).expand(out.sizes())}));
}

// A lottery with whole tickets: their running sum is exact, so a weight of 0 never wins and a small
// one is not lost beside the sum before it.
void draw_with_replacement(const at::Tensor& weights, const OptionalGenerator& generator,
                           at::Tensor& out) {
  const int shift = 62 - static_cast<int>(std::bit_width(static_cast<uint64_t>(weights.size(-1))));
  const at::Tensor largest = weights.amax(-1, /*keepdim=*/true).expand(weights.sizes());
  at::Tensor tickets = at::empty(weights.sizes(), out.options());
  kernels::elementwise(step("multinomial_tickets"), weights.scalar_type(),
                       sampling_loop({tickets, weights, largest}, {kernels::constant(shift)}));
  tickets.cumsum_(-1);
  const at::Tensor drawn = at::empty(out.sizes(), out.options());
  kernels::draw(step("multinomial"), at::kLong,
                sampling_loop({drawn, tickets.narrow(-1, -1, 1).expand(out.sizes())}), generator);
  at::searchsorted_out(out, tickets, drawn, /*out_int32=*/false, /*right=*/true);
}

at::Tensor& multinomial_out(const at::Tensor& weights, int64_t count, bool replacement,
                            OptionalGenerator generator, at::Tensor& out) {
  TORCH_CHECK(out.device() == weights.device(), "multinomial arguments must have the same device");
  TORCH_CHECK(weights.dim() == 1 || weights.dim() == 2, "prob_dist must be 1 or 2 dim");
  TORCH_CHECK(
      weights.is_floating_point(),
      "multinomial only supports floating-point dtypes for input, got: ", weights.scalar_type());
  TORCH_CHECK(out.scalar_type() == at::kLong,
              "multinomial expects Long tensor out, got: ", out.scalar_type());
  TORCH_CHECK(count > 0, "cannot sample n_sample <= 0 samples");
  TORCH_CHECK(replacement || count <= weights.size(-1),
              "cannot sample n_sample > prob_dist.size(-1) samples without replacement");
  TORCH_CHECK(weights.size(-1) <= 1 << 24, "number of categories cannot exceed 2^24");
  check_dtype("multinomial", weights.scalar_type(), kFloats);
  at::DimVector sizes(weights.sizes());
  sizes.back() = count;
  if (out.resize_(sizes).numel() == 0) return out;
  TORCH_CHECK(weights.size(-1) > 0, "cannot sample from no categories");
  if (replacement && count > 1) {
    draw_with_replacement(weights, generator, out);
  } else {
    draw_distinct(weights, generator, out);
  }
  return out;
}

at::Tensor multinomial(const at::Tensor& weights, int64_t count, bool replacement,
                       OptionalGenerator generator) {
  at::Tensor out = at::empty({0}, weights.options().dtype(at::kLong));
  return multinomial_out(weights, count, replacement, std::move(generator), out);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  add_kernel(m, "multinomial", multinomial);
  add_kernel(m, "multinomial.out", multinomial_out);
}

}  // namespace
}  // namespace torch_ext::ops
