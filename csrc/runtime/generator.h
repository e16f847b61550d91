// The device's random generator: a seed and a position in the counter-based sequence it selects.
#pragma once

#include <ATen/core/Generator.h>

namespace torch_ext::runtime {

// Users store these bytes in checkpoints, so the layout must stay. It is also CUDA's.
struct GeneratorState {
  uint64_t seed;
  uint64_t offset;
};

at::Generator make_generator(c10::DeviceIndex index);

const at::Generator& default_generator(c10::DeviceIndex index);

at::Generator generator_or_default(const std::optional<at::Generator>& generator,
                                   c10::DeviceIndex index);

// Gives the generator's state, and moves it on.
GeneratorState advance_by(at::Generator generator, uint64_t distance);

// For one draw: a state selects enough numbers for a tensor of any size.
GeneratorState advance(const std::optional<at::Generator>& generator, c10::DeviceIndex index);

// A CPU generator that stands for the numbers that `state` selects.
at::Generator cpu_generator_for(GeneratorState state);

}  // namespace torch_ext::runtime
