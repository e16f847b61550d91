// The device's random generator: a seed and a position in the counter-based sequence it selects.
#pragma once

#include <ATen/core/Generator.h>

namespace torch_ext::runtime {

at::Generator make_generator(c10::DeviceIndex index);

const at::Generator& default_generator(c10::DeviceIndex index);

// A CPU generator that stands for the next stretch of `generator`, which moves past it.
at::Generator advance_onto_cpu(at::Generator generator);

}  // namespace torch_ext::runtime
