// Runs operators that have no kernel on the CPU, and keeps count.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <map>
#include <string>

namespace torch_ext::ops {

void run_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack);

// Counts a trip through the CPU and warns of the first. Throws instead in strict mode.
void note_fallback(const std::string& name);

std::map<std::string, int64_t> fallback_counts();

// Gives the previous setting.
bool set_strict(bool strict);

}  // namespace torch_ext::ops
