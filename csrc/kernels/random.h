// Elementwise launches that draw random numbers. shaders/lib/random.glsl holds the other half.
#pragma once

#include <ATen/core/Generator.h>

#include "csrc/kernels/loop.h"
#include "csrc/kernels/variant.h"

namespace torch_ext::kernels {

// The function takes a `Draw`, then the loop's inputs. The loop must be in row-major order: an
// element's numbers depend on its place in that order and on the generator, and on nothing else.
void draw(const Function& function, ScalarType compute, Loop loop,
          const std::optional<at::Generator>& generator);

}  // namespace torch_ext::kernels
