// Runs operators that have no kernel on the CPU, and keeps count.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <map>
#include <string>

namespace torch_ext::ops {

void run_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack);

std::map<std::string, int64_t> fallback_counts();

// Gives the previous setting.
bool set_strict(bool strict);

}  // namespace torch_ext::ops
