#include "csrc/ops/structured.h"

#include <ATen/native/Resize.h>

#include "csrc/ops/memory.h"

namespace torch_ext::ops {

void prepare_output(Form form, at::Tensor& output, at::IntArrayRef sizes, at::IntArrayRef strides,
                    at::TensorOptions options) {
  if (form == Form::Functional) {
    output = strides.empty() ? make_empty(sizes, options) : make_empty(sizes, strides, options);
    return;
  }
  const bool in_place = form == Form::InPlace;
  TORCH_CHECK(options.dtype() == output.dtype(), in_place ? "Bad in-place call: " : "",
              "Expected out tensor to have dtype ", options.dtype(), ", but got ", output.dtype(),
              " instead");
  TORCH_CHECK(options.device() == output.device(), "Expected out tensor to have device ",
              options.device(), ", but got ", output.device(), " instead");
  if (in_place) {
    TORCH_CHECK(sizes == output.sizes(), "Bad in-place call: input tensor size ", output.sizes(),
                " and output tensor size ", sizes, " should match");
  } else if (at::native::resize_output(output, sizes)) {
    if (!strides.empty()) {
      output.as_strided_(sizes, strides);
    } else if (const auto format = options.memory_format_opt()) {
      output.unsafeGetTensorImpl()->empty_tensor_restride(*format);
    }
  }
}

std::string in_place_name(std::string name) {
  // pow_ names its overloads after the exponent alone.
  if (name.starts_with("pow.Tensor_")) name.erase(name.find("Tensor_"), std::strlen("Tensor_"));
  return name.insert(std::min(name.find('.'), name.size()), "_");
}

}  // namespace torch_ext::ops
