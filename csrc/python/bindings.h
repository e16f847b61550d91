// The parts of the extension module that have files of their own.
#pragma once

#include <torch/csrc/utils/pybind.h>

namespace torch_ext {

void bind_fused(py::module_& m);
void bind_graphs(py::module_& m);
void bind_memory(py::module_& m);
void bind_profiling(py::module_& m);
void bind_shaders(py::module_& m);
void bind_streams(py::module_& m);

}  // namespace torch_ext
