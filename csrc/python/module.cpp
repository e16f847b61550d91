// The extension module. torch_ext/_C.pyi describes it.
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/utils/pybind.h>

#include "csrc/kernels/tuning.h"
#include "csrc/kernels/variant.h"
#include "csrc/ops/collectives.h"
#include "csrc/ops/fallback.h"
#include "csrc/python/bindings.h"
#include "csrc/runtime/device.h"
#include "csrc/runtime/generator.h"
#include "csrc/vulkan/instance.h"

namespace torch_ext {
namespace {

py::dict describe(const vulkan::Capabilities& has) {
  using namespace py::literals;
  py::dict optional;
  for (const auto& [name, member] : vulkan::kOptionalCapabilities) optional[name] = has.*member;
  const auto version =
      c10::str(VK_API_VERSION_MAJOR(has.api_version), ".", VK_API_VERSION_MINOR(has.api_version),
               ".", VK_API_VERSION_PATCH(has.api_version));
  return py::dict("name"_a = has.name, "driver"_a = has.driver, "vulkan_version"_a = version,
                  "is_software"_a = has.is_software(), "missing"_a = has.missing,
                  "total_memory"_a = has.total_memory, "max_allocation"_a = has.max_allocation,
                  "max_range"_a = has.max_range, "max_push_bytes"_a = has.max_push_bytes,
                  "subgroup_size"_a = has.subgroup_size, "queues"_a = has.queues,
                  "capabilities"_a = optional);
}

py::list describe_all() {
  py::list devices;
  for (const auto& adapter : vulkan::instance().all) devices.append(describe(adapter.capabilities));
  return devices;
}

}  // namespace

PYBIND11_MODULE(MODULE_NAME, m) {
  using runtime::device_at;
  using Index = c10::DeviceIndex;

  m.def("device_count", vulkan::Device::count);
  m.def("open_device", [](Index index) { device_at(index); });
  m.def("is_open", vulkan::Device::is_open);
  m.def("in_forked_child", vulkan::in_forked_child);
  m.def("current_device", runtime::current_device);
  m.def("set_device", runtime::set_current_device);
  m.def("describe_device", [](Index index) { return describe(device_at(index).capabilities()); });
  m.def("describe_physical_devices", describe_all);
  m.def("default_generator", [](Index index) { return runtime::default_generator(index); });
  m.def("outwait_collectives", ops::outwait_collectives, py::call_guard<py::gil_scoped_release>());
  m.def("fallback_counts", ops::fallback_counts);
  m.def("set_strict", ops::set_strict);
  m.def("pipeline_count", kernels::pipeline_count);
  m.def("tune", torch::wrap_pybind_function(kernels::tune));
  m.attr("MAX_DEVICES") = vulkan::kMaxDevices;
  bind_fused(m);
  bind_graphs(m);
  bind_memory(m);
  bind_profiling(m);
  bind_shaders(m);
  bind_streams(m);
}

}  // namespace torch_ext
