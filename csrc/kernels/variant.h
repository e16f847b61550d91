// Everything that a shader's text depends on, and the cache of pipelines that it keys.
#pragma once

#include <array>
#include <cstdint>

#include "csrc/kernels/dtype.h"
#include "csrc/kernels/loop.h"
#include "csrc/vulkan/pipeline.h"

namespace torch_ext::kernels {

// The section OP_<name> of shaders/ops/<file>.glsl. Both strings must be literals.
struct Function {
  enum Traits : uint64_t {
    kMovesOnly = 1,      // Needs no float64 support, whatever the dtype.
    kIntegerFaults = 2,  // Calls report_fault() when it computes in integers.
    kFaults = 4,         // Calls it in any dtype.
    kUnpacked = 8,       // So long, or loops so often, that an invocation takes one element.
  };

  const char* file;
  const char* name;
  uint64_t traits = 0;
};

// A macro for the engine's file. The name must be a literal.
struct Option {
  const char* name = nullptr;
  int64_t value = 0;
};

enum class Access : uint8_t { Packed, Reversed, Strided, Broadcast, Unaligned, Index, Constant };

struct OperandForm {
  ScalarType dtype;
  ScalarType seen_as;
  Access access;
  Role role;
};

inline constexpr int kMaxOperands = 16;

// Compared and hashed as bytes. It holds no size and no scalar's value.
struct Variant {
  const char* engine;
  Function function;
  std::array<Option, 17> options;
  uint16_t workgroup;
  uint8_t device;
  ScalarType compute;
  ScalarType part;  // Of an accumulator.
  uint8_t parts;
  uint8_t packet;
  uint8_t output_packet;
  uint8_t inner_rank;
  uint8_t rank;
  uint8_t outputs;
  uint8_t operand_count;
  uint16_t argument_bytes;
  uint8_t refine_division;
  uint8_t lockstep;
  std::array<OperandForm, kMaxOperands> operands;
};
static_assert(std::has_unique_object_representations_v<Variant>);

const vulkan::Pipeline& pipeline_for(const Variant& variant);

size_t pipeline_count();

}  // namespace torch_ext::kernels
