// Captures and timelines, for torch_ext/renderdoc.py and torch_ext/profiler.py.
#include "csrc/python/bindings.h"
#include "csrc/runtime/scopes.h"
#include "csrc/vulkan/renderdoc.h"

namespace torch_ext {
namespace {

using runtime::Scope;
using vulkan::Span;

// Python gets one object for each scope, however many spans lie in it.
std::vector<std::shared_ptr<Scope>> scopes_of(const Span& span) {
  std::vector<std::shared_ptr<Scope>> scopes;
  scopes.reserve(span.cause.labels.size());
  for (const auto& label : span.cause.labels) {
    scopes.push_back(std::const_pointer_cast<Scope>(std::static_pointer_cast<const Scope>(label)));
  }
  return scopes;
}

}  // namespace

void bind_profiling(py::module_& m) {
  using WithoutGil = py::call_guard<py::gil_scoped_release>;

  m.def("watch_scopes", runtime::watch_scopes);
  m.def("begin_capture", vulkan::begin_capture, WithoutGil());
  m.def("end_capture", vulkan::end_capture, WithoutGil());

  py::class_<Scope, std::shared_ptr<Scope>>(m, "Scope")
      .def_readonly("name", &Scope::name)
      .def_readonly("text", &Scope::text)
      .def_readonly("is_operator", &Scope::is_operator)
      .def_readonly("thread", &Scope::thread)
      .def_readonly("start", &Scope::start)
      .def_property_readonly("end", [](const Scope& scope) { return scope.end.load(); });
  py::class_<Span>(m, "Span")
      .def_readonly("name", &Span::name)
      .def_property_readonly("is_transfer",
                             [](const Span& span) { return span.work != vulkan::Work::Dispatch; })
      .def_property_readonly("scopes", scopes_of)
      .def_readonly("device", &Span::device)
      .def_readonly("stream", &Span::stream)
      .def_readonly("bytes", &Span::bytes)
      .def_readonly("submitted", &Span::submitted)
      .def_readonly("start", &Span::start)
      .def_readonly("end", &Span::end);
  py::class_<vulkan::Timeline>(m, "Timeline")
      .def(py::init([] {
        const py::gil_scoped_release unlocked;
        return std::make_unique<vulkan::Timeline>();
      }))
      .def("stop", &vulkan::Timeline::stop, WithoutGil());
}

}  // namespace torch_ext
