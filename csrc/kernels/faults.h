// What goes wrong in or around a shader, as exceptions.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace torch_ext::kernels {

// Thrown before anything is written, so that the caller can use the CPU instead.
struct NeedsFloat64 : std::runtime_error {
  NeedsFloat64() : std::runtime_error("This device has no float64 arithmetic") {}
};

// The codes of report_fault() in shaders/lib/addressing.glsl.
enum Fault : uint8_t { kZeroDivision = 1, kIndexError, kIndexOutOfRange, kBadValue };

[[noreturn]] void raise_fault(uint32_t code, const std::string& operator_name);

}  // namespace torch_ext::kernels
