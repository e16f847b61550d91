// Faults whose text is not known when a shader is written.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace torch_ext::kernels {

// A code for report_fault() that raises a RuntimeError with this text.
uint32_t fault_with_message(const std::string& message);

std::optional<std::string> message_of_fault(uint32_t code);

}  // namespace torch_ext::kernels
