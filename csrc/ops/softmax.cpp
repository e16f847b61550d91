// Softmax, its logarithm, its masked forms and their gradients.
#include <ATen/ATen.h>

#include "csrc/ops/dtypes.h"
#include "csrc/ops/memory.h"
#include "csrc/ops/rows.h"
#include "csrc/ops/structured.h"
#include "csrc/ops/tensors.h"

namespace torch_ext::ops {
namespace {

using at::Tensor;

RowShape rows_along(const Tensor& tensor, int64_t dim) {
  return {at::DimVector(tensor.sizes()), Dims().set(at::maybe_wrap_dim(dim, tensor.dim()))};
}

// `of_nothing` fills the rows that are all -infinity or all masked.
void forward(const char* name, const Tensor& out, const Tensor& self, int64_t dim,
             double of_nothing = NAN, const Tensor& mask = {}) {
  const RowShape shape = rows_along(self, dim);
  if (self.numel() == 0) return;
  RowLoop loop(name, self, shape);
  loop.output(out).data(self);
  if (mask.defined()) loop.data(mask);
  loop.side(of_nothing).map_rows("softmax", /*parts=*/2, /*summary=*/2);
}

void backward(const char* name, const Tensor& out, const Tensor& gradient, const Tensor& output,
              int64_t dim, const Tensor& mask = {}) {
  const RowShape shape = rows_along(gradient, dim);
  if (output.numel() == 0 && gradient.numel() == 0) return;
  RowLoop loop(name, gradient, shape);
  expect_dtype(output, gradient.scalar_type());
  loop.output(out).data(gradient).data(output);
  if (mask.defined()) loop.data(mask);
  loop.map_rows("softmax", /*parts=*/1, /*summary=*/1);
}

auto forward_of(const char* name) {
  return [name](auto& op, const Tensor& self, int64_t dim, bool half_to_float) {
    TORCH_CHECK(!half_to_float || is_among(self.scalar_type(), kHalves), name,
                ": half_to_float needs a float16 or bfloat16 input, but got ", self.scalar_type());
    forward(name, op.output, self, dim);
  };
}

auto backward_of(const char* name) {
  return
      [name](auto& op, const Tensor& gradient, const Tensor& output, int64_t dim,
             at::ScalarType /*input_dtype*/) { backward(name, op.output, gradient, output, dim); };
}

// Outside CUDA, ATen would copy a float16 input to float32 first.
void add_widening_forms(torch::Library& library) {
  const auto add = [&](const char* name, auto* composite, auto* fused) {
    library.impl(name, [=](const Tensor& self, int64_t dim, std::optional<at::ScalarType> dtype) {
      const bool widens = self.scalar_type() == at::kHalf && dtype == at::kFloat;
      return widens TORCH_EXT_IF_NAMED(&&!self.has_names()) ? fused(self, dim, true)
                                                            : composite(self, dim, dtype);
    });
  };
  add("softmax.int", TORCH_EXT_NATIVE(softmax, softmax_int), &at::_softmax);
  add("log_softmax.int", TORCH_EXT_NATIVE(log_softmax, log_softmax_int), &at::_log_softmax);
}

Tensor safe_softmax(const Tensor& self, int64_t dim, std::optional<at::ScalarType> dtype) {
  const Tensor input = self.to(dtype.value_or(self.scalar_type()));
  Tensor out = make_empty(input.sizes(), input.options());
  forward("softmax", out, input, dim, /*of_nothing=*/0);
  return out;
}

void check_mask(const Tensor& mask, const Tensor& input) {
  TORCH_CHECK(mask.scalar_type() == at::kBool, "Mask should be a boolean tensor");
  TORCH_CHECK(mask.sizes() == input.sizes(), "Mask shape ", mask.sizes(),
              " should match the input's shape ", input.sizes());
}

// Scores of shape (batch, heads, length, length) may take a mask of type 0, which is (length,
// length), or of type 1, which is (batch, length).
Tensor masked_softmax(const Tensor& self, const Tensor& mask, std::optional<int64_t> dim,
                      std::optional<int64_t> mask_type) {
  const int64_t type = mask_type.value_or(-1);
  TORCH_CHECK(type >= 0 && type <= 2, "Mask Type should be 0 (src_mask), 1 (src_key_padding_mask) ",
              "or 2 (default_mask)");
  Tensor full = mask;
  if (type != 2 && mask.dim() == 2 && self.dim() == 4) {
    TORCH_CHECK(mask.size(0) == self.size(type == 0 ? 2 : 0) && mask.size(1) == self.size(3),
                "A mask of type ", type, " and shape ", mask.sizes(),
                " does not fit an input of shape ", self.sizes());
    full = (type == 0 ? mask : mask.unsqueeze(1).unsqueeze(1)).expand_as(self);
  }
  check_mask(full, self);
  Tensor out = make_empty(self.sizes(), self.options());
  forward("softmax", out, self, dim.value_or(-1), NAN, full);
  return out;
}

Tensor masked_softmax_backward(const Tensor& gradient, const Tensor& output, const Tensor& mask,
                               std::optional<int64_t> dim) {
  check_mask(mask, gradient);
  Tensor out = make_empty(gradient.sizes(), gradient.options());
  backward("softmax_backward", out, gradient, output, dim.value_or(-1), mask);
  return out;
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  using namespace at::meta;
  structured<structured__softmax>(m, "_softmax", "_softmax.out", forward_of("softmax"));
  structured<structured__log_softmax>(m, "_log_softmax", "_log_softmax.out",
                                      forward_of("log_softmax"));
  structured<structured__softmax_backward_data>(
      m, "_softmax_backward_data", "_softmax_backward_data.out", backward_of("softmax_backward"));
  structured<structured__log_softmax_backward_data>(m, "_log_softmax_backward_data",
                                                    "_log_softmax_backward_data.out",
                                                    backward_of("log_softmax_backward"));
  add_kernel(m, "_safe_softmax", safe_softmax);
  add_kernel(m, "_masked_softmax", masked_softmax);
  add_kernel(m, "_masked_softmax_backward", masked_softmax_backward);
  add_widening_forms(m);
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, m) {
  add_widening_forms(m);
}

}  // namespace
}  // namespace torch_ext::ops
