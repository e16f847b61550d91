// Users' kernels, for torch_ext/shaders.py.
#include <pybind11/complex.h>
#include <torch/csrc/Exceptions.h>

#include "csrc/kernels/user_shader.h"
#include "csrc/python/bindings.h"

namespace torch_ext {
namespace {

using kernels::UserKernel;
using Argument = std::variant<at::Tensor, bool, int64_t, uint64_t, double, std::complex<double>>;

py::handle compile_error;

c10::IValue boxed(const Argument& argument) {
  return std::visit(
      []<class Value>(const Value& value) -> c10::IValue {
        if constexpr (std::is_same_v<Value, std::complex<double>>) {
          return c10::complex<double>(value);
        } else if constexpr (std::is_same_v<Value, uint64_t>) {
          return c10::Scalar(value);
        } else {
          return value;
        }
      },
      argument);
}

std::unique_ptr<UserKernel> make_kernel(
    std::string source, std::string name,
    const std::vector<std::pair<std::string, std::string>>& parameters) {
  std::vector<UserKernel::Parameter> named;
  named.reserve(parameters.size());
  for (const auto& [type, parameter] : parameters) named.push_back({type, parameter});
  return std::make_unique<UserKernel>(std::move(source), std::move(name), std::move(named));
}

void run(UserKernel& kernel, const std::vector<Argument>& arguments, std::optional<int64_t> threads,
         int64_t group_size, std::optional<at::ScalarType> dtype) {
  const auto values = c10::fmap(arguments, boxed);
  try {
    const py::gil_scoped_release unlocked;
    kernel.run(values, threads, group_size, dtype);
  } catch (const vulkan::CompileError& error) {
    // PyTorch's wrapper would make it a plain RuntimeError.
    PyErr_SetString(compile_error.ptr(), error.what());
    throw py::error_already_set();
  }
}

}  // namespace

void bind_shaders(py::module_& m) {
  compile_error =
      py::register_local_exception<vulkan::CompileError>(m, "CompileError", PyExc_RuntimeError);
  py::class_<UserKernel>(m, "UserKernel")
      .def(py::init(&make_kernel))
      .def("run", torch::wrap_pybind_function(run));
}

}  // namespace torch_ext
