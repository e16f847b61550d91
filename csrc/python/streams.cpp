// Waiting for a device under Python's rules, and what torch_ext/streams.py needs.
#include <torch/csrc/Exceptions.h>

#include <chrono>

#include "csrc/python/bindings.h"
#include "csrc/runtime/device.h"
#include "csrc/runtime/shutdown.h"
#include "csrc/vulkan/simulated_loss.h"
#include "csrc/vulkan/stream_pool.h"
#include "csrc/vulkan/waiting.h"

namespace torch_ext {
namespace {

unsigned long main_thread = 0;

// Python handles signals on its main thread alone. Taking the GIL can be slow, so a long wait does
// it rarely, and so does a long run of short ones.
void handle_signals() {
  using Clock = std::chrono::steady_clock;
  static Clock::time_point due;
  if (PyThread_get_thread_ident() != main_thread || Clock::now() < due) return;
  due = Clock::now() + std::chrono::milliseconds(100);
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

// PyTorch releases the GIL before most waits, but not before all.
void wait_for_python(const vulkan::WaitStep& step) {
  std::optional<py::gil_scoped_release> unlocked;
  if (PyGILState_Check() != 0) unlocked.emplace();
  do {
    handle_signals();
  } while (!step());
}

}  // namespace

void bind_streams(py::module_& m) {
  main_thread =
      py::module_::import("threading").attr("main_thread")().attr("ident").cast<uint64_t>();
  vulkan::set_waiter(wait_for_python);

  m.def("synchronize", torch::wrap_pybind_function(+[](c10::DeviceIndex index) {
          runtime::device_at(index).streams().synchronize();
        }));
  m.def("is_urgent", vulkan::StreamPool::is_urgent);
  m.def("simulate_loss", vulkan::simulate_loss);
  m.def(
      "drain",
      [] {
        vulkan::set_waiter(vulkan::wait_plainly);
        runtime::drain();
      },
      py::call_guard<py::gil_scoped_release>());
}

}  // namespace torch_ext
