// Generated kernels, for torch_ext/inductor/.
#include "csrc/kernels/fused.h"

#include <ATen/record_function.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/autograd/python_variable.h>

#include <bit>
#include <map>

#include "csrc/kernels/shader_text.h"
#include "csrc/kernels/tuning.h"
#include "csrc/python/bindings.h"
#include "csrc/runtime/device.h"

namespace torch_ext {
namespace {

using kernels::Tuning;

uint64_t bits_of(PyObject* number) {
  const uint64_t bits = PyFloat_Check(number) ? std::bit_cast<uint64_t>(PyFloat_AS_DOUBLE(number))
                                              : PyLong_AsUnsignedLongLongMask(number);
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
  return bits;
}

// A call takes tensors, then numbers for the shader, then sizes for the planner. The planner runs
// only for a device, alignments and sizes that it has not seen under the current tuning.
class FusedKernel {
 public:
  FusedKernel(std::string name, size_t tensors, size_t numbers, py::object planner)
      : name_(std::move(name)), tensors_(tensors), numbers_(numbers), planner_(std::move(planner)) {
    TORCH_CHECK_VALUE(tensors > 0, name_, " needs a tensor, which tells its device");
  }

  void run(const py::args& arguments) {
    TORCH_CHECK_TYPE(arguments.size() >= tensors_ + numbers_, name_, " takes more arguments");
    c10::SmallVector<const at::Tensor*, vulkan::kMaxSlots> tensors;
    c10::SmallVector<uint64_t, 8> numbers;
    Key key{0};
    for (size_t k = 0; k < arguments.size(); ++k) {
      PyObject* argument = PyTuple_GET_ITEM(arguments.ptr(), k);
      if (k >= tensors_ + numbers_) {
        key.push_back(static_cast<int64_t>(bits_of(argument)));
      } else if (k >= tensors_) {
        numbers.push_back(bits_of(argument));
      } else {
        TORCH_CHECK_TYPE(THPVariable_Check(argument), name_, " takes ", tensors_, " tensors");
        const at::Tensor& tensor = *tensors.emplace_back(&THPVariable_Unpack(argument));
        TORCH_CHECK(tensor.is_privateuseone() && tensor.device() == tensors.front()->device(),
                    name_, " found tensors on ", tensors.front()->device(), " and ",
                    tensor.device());
        key.front() = static_cast<uint8_t>(tensor.get_device());
        key.push_back(static_cast<int64_t>(runtime::address_of(tensor.const_data_ptr()) % 16));
      }
    }
    const auto plan = plan_for(key);
    const py::gil_scoped_release unlocked;
    RECORD_FUNCTION(name_, std::vector<c10::IValue>());
    kernels::launch_fused(*plan, tensors, numbers);
  }

 private:
  using Key = c10::SmallVector<int64_t, 24>;
  using Dispatch = std::tuple<const vulkan::Pipeline*, std::vector<uint32_t>, uint32_t>;

  struct Entry {
    Tuning tuning;
    std::shared_ptr<const kernels::FusedPlan> plan;
  };

  static constexpr size_t kMaxPlans = 1024;

  std::shared_ptr<const kernels::FusedPlan> plan_for(const Key& key) {
    const Tuning& tuning = kernels::tuning_of(vulkan::Device::get(key.front()));
    const auto found = plans_.find(key);
    if (found != plans_.end() && std::memcmp(&found->second.tuning, &tuning, sizeof(Tuning)) == 0) {
      return found->second.plan;
    }
    const c10::IntArrayRef all(key);
    const auto [dispatches, workspace_bytes, elements, steps] =
        planner_(key.front(), all.slice(1, tensors_).vec(), all.slice(1 + tensors_).vec())
            .cast<std::tuple<std::vector<Dispatch>, uint64_t, uint64_t, uint64_t>>();
    auto plan = std::make_shared<kernels::FusedPlan>(
        kernels::FusedPlan{{}, workspace_bytes, elements, steps});
    for (const auto& [pipeline, arguments, groups] : dispatches) {
      plan->dispatches.push_back({pipeline, arguments, groups});
    }
    if (plans_.size() == kMaxPlans) plans_.clear();
    plans_.insert_or_assign(key, Entry{tuning, plan});
    return plan;
  }

  std::string name_;
  size_t tensors_;
  size_t numbers_;
  py::object planner_;
  std::map<Key, Entry> plans_;  // The GIL guards it.
};

const vulkan::Pipeline* make_pipeline(c10::DeviceIndex device, std::string name, std::string source,
                                      vulkan::ShaderFiles files, uint32_t outputs, uint32_t inputs,
                                      uint32_t argument_bytes, bool reports_faults,
                                      bool whole_subgroups) {
  return kernels::fused_pipeline(runtime::device_at(device),
                                 {.name = std::move(name),
                                  .source = std::move(source),
                                  .generated = std::move(files),
                                  .outputs = outputs,
                                  .inputs = inputs,
                                  .argument_bytes = argument_bytes,
                                  .whole_subgroups = whole_subgroups},
                                 reports_faults);
}

py::dict describe_tuning(c10::DeviceIndex index) {
  using namespace py::literals;
  const vulkan::Device& device = runtime::device_at(index);
  const Tuning& tuning = kernels::tuning_of(device);
  return py::dict(
      "workgroup"_a = std::min<int64_t>(tuning.workgroup, device.capabilities().max_workgroup),
      "subgroup"_a = device.capabilities().subgroup_size, "packet_bytes"_a = tuning.packet_bytes,
      "transposed_bytes"_a = tuning.transposed_bytes,
      "packet_threshold"_a = tuning.packet_threshold,
      "lockstep_threshold"_a = tuning.lockstep_threshold, "lockstep_run"_a = tuning.lockstep_run,
      "team"_a = tuning.team, "team_run"_a = tuning.team_run, "split_run"_a = tuning.split_run,
      "invocations"_a = tuning.invocations, "refine_division"_a = tuning.refine_division != 0);
}

}  // namespace

void bind_fused(py::module_& m) {
  const py::class_<vulkan::Pipeline> opaque(m, "Pipeline");
  py::class_<FusedKernel>(m, "FusedKernel")
      .def(py::init<std::string, size_t, size_t, py::object>())
      .def("run", torch::wrap_pybind_function(
                      +[](FusedKernel& kernel, const py::args& all) { kernel.run(all); }));
  m.def("fused_pipeline", make_pipeline, py::return_value_policy::reference,
        py::call_guard<py::gil_scoped_release>());
  m.def("describe_tuning", describe_tuning);
  m.def("shader_files", vulkan::embedded_shaders);
  m.def("type_definitions", kernels::type_definitions);
  m.def("value_dtype", torch::wrap_pybind_function(kernels::value_dtype));
  m.def("glsl_type", kernels::glsl_type);
  m.def("glsl_decode", kernels::decode);
  m.def("glsl_encode", kernels::encode);
  m.def("glsl_convert", kernels::convert);
  m.def("glsl_narrow", kernels::narrow);
  m.attr("MAX_SLOTS") = vulkan::kMaxSlots;
}

}  // namespace torch_ext
