// Runs a kernel of the user's own GLSL on tensors. shaders/user.comp holds the other half.
#pragma once

#include <ATen/core/ivalue.h>

#include <map>
#include <mutex>

#include "csrc/vulkan/pipeline.h"

namespace torch_ext::kernels {

class UserKernel {
 public:
  // The type is "Output", "Input", "T" or one of GLSL's scalar types.
  struct Parameter {
    std::string type;
    std::string name;
  };

  // Throws CompileError if the text compiles for no kind of dtype. It needs no device.
  UserKernel(std::string source, std::string name, std::vector<Parameter> parameters);

  // Takes a tensor or a scalar for each parameter. `dtype` chooses T.
  void run(const std::vector<c10::IValue>& arguments, std::optional<int64_t> threads,
           int64_t group_size, std::optional<at::ScalarType> dtype);

 private:
  // What the shader's text depends on.
  struct Form {
    int device;
    int64_t group_size;
    at::ScalarType compute;
    std::vector<std::pair<at::ScalarType, int64_t>> tensors;  // Dtype and rank, by slot.

    auto operator<=>(const Form&) const = default;
  };

  std::vector<at::Tensor> checked_tensors(const std::vector<c10::IValue>& arguments) const;
  std::vector<uint32_t> pack(const std::vector<c10::IValue>& arguments, const Form& form,
                             int64_t threads) const;
  vulkan::Shader shader_for(const Form& form, bool refine_division) const;
  const vulkan::Pipeline& pipeline_for(const Form& form);
  std::string cite(size_t parameter) const;

  std::string source_;
  std::string name_;
  std::vector<Parameter> parameters_;
  std::vector<size_t> tensors_;  // The parameter in each slot: outputs, then inputs.
  std::vector<size_t> scalars_;
  size_t outputs_ = 0;

  std::mutex mutex_;
  std::map<Form, const vulkan::Pipeline*> pipelines_;
};

}  // namespace torch_ext::kernels
