// Lets tests see a lost device, which no driver gives on request.
#pragma once

#include <string>

namespace torch_ext::vulkan {

// From now on, every device's driver seems to fail in one of the ways that real ones do:
// "submission", "wait", or "silence", where all waits succeed at once.
void simulate_loss(const std::string& symptom);

}  // namespace torch_ext::vulkan
