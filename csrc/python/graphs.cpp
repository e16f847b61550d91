// What torch_ext/graphs.py and torch_ext/inductor/replay.py need.
#include <torch/csrc/Exceptions.h>

#include "csrc/python/bindings.h"
#include "csrc/runtime/device.h"
#include "csrc/runtime/graph.h"
#include "csrc/runtime/loan.h"
#include "csrc/vulkan/stream.h"

namespace torch_ext {

void bind_graphs(py::module_& m) {
  using runtime::Graph;
  using runtime::Loan;
  using torch::wrap_pybind_function;

  py::class_<Graph>(m, "Graph")
      .def(py::init())
      .def("begin", wrap_pybind_function(+[](Graph& graph, uint64_t pool) { graph.begin(pool); }))
      .def("end", wrap_pybind_function(+[](Graph& graph) { graph.end(); }))
      .def("replay", torch::wrap_pybind_function_no_gil(+[](Graph& graph) { graph.replay(); }))
      .def("reset", &Graph::reset)
      .def("pool", wrap_pybind_function(+[](const Graph& graph) { return graph.pool(); }));
  py::class_<Loan>(m, "Loan")
      .def(py::init<std::vector<at::Tensor>, const std::vector<size_t>&>())
      .def("lend", wrap_pybind_function(+[](Loan& loan) { return loan.lend(); }))
      .def("recall", wrap_pybind_function(+[](Loan& loan) { loan.recall(); }));
  m.def("new_graph_pool", runtime::new_graph_pool);
  m.def("offer_graphs_to_pytorch", runtime::offer_graphs_to_pytorch);
  m.def("is_capturing", [](c10::DeviceIndex index) {
    return runtime::device_at(index).stream().recording() != nullptr;
  });
}

}  // namespace torch_ext
