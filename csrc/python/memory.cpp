// The allocators and the kinds of memory, for torch_ext/memory.py and torch_ext/memory_kinds.py.
#include <ATen/core/CachingHostAllocator.h>
#include <torch/csrc/Exceptions.h>

#include "csrc/python/bindings.h"
#include "csrc/runtime/allocator.h"
#include "csrc/runtime/device.h"
#include "csrc/runtime/memory_kinds.h"

namespace torch_ext {
namespace {

using Index = c10::DeviceIndex;
using runtime::device_at;

at::HostAllocator& host_allocator() {
  return *at::getHostAllocator(runtime::kDeviceType);
}

py::dict host_memory_stats() {
  const at::HostStats stats = host_allocator().get_stats();
  py::dict flat;
  for (const auto& [name, stat] : {std::pair{"active_requests", stats.active_requests},
                                   {"active_bytes", stats.active_bytes},
                                   {"allocations", stats.allocations},
                                   {"allocated_bytes", stats.allocated_bytes}}) {
    for (const auto& [field, value] : {std::pair{"current", stat.current},
                                       {"peak", stat.peak},
                                       {"allocated", stat.allocated},
                                       {"freed", stat.freed}}) {
      flat[py::str(c10::str(name, ".", field))] = value;
    }
  }
  flat["num_host_alloc"] = stats.num_host_alloc;
  flat["num_host_free"] = stats.num_host_free;
  return flat;
}

}  // namespace

void bind_memory(py::module_& m) {
  m.def("memory_fraction", [](Index index) { return runtime::memory_fraction(device_at(index)); });
  m.def("set_memory_fraction", torch::wrap_pybind_function(+[](Index index, double fraction) {
          runtime::set_memory_fraction(device_at(index), fraction);
        }));
  m.def("host_memory_stats", host_memory_stats);
  m.def("empty_host_cache", [] { host_allocator().empty_cache(); });
  m.def("reset_peak_host_memory_stats", [] { host_allocator().reset_peak_stats(); });
  m.def("reset_accumulated_host_memory_stats", [] { host_allocator().reset_accumulated_stats(); });

  py::enum_<vulkan::Memory>(m, "Memory")
      .value("device", vulkan::Memory::Device)
      .value("shared", vulkan::Memory::Shared)
      .value("host", vulkan::Memory::Host);
  m.def("memory_of", torch::wrap_pybind_function(+[](const at::Tensor& tensor) {
          TORCH_CHECK_VALUE(
              tensor.is_privateuseone() && tensor.has_storage(),
              "Only a dense tensor on the device has a kind of memory, and this is a ",
              tensor.toString());
          return runtime::memory_of(tensor.storage());
        }));
  m.def("choose_memory", [](std::optional<vulkan::Memory> kind) {
    return std::exchange(runtime::chosen_memory(), kind);
  });
  m.def("host_view", torch::wrap_pybind_function(runtime::host_view));
}

}  // namespace torch_ext
