// The lookup engine: gathers from and scatters into a table, at places that indices name.
#pragma once

#include "csrc/kernels/faults.h"
#include "csrc/kernels/loop.h"

namespace torch_ext::kernels {

// What an operator makes of indices outside [0, size). shaders/lib/index.glsl applies it.
struct Bounds {
  enum Negative : uint8_t { kInvalid, kFromEnd, kSkips };

  const char* name;   // The operator's. It must be a literal.
  uint8_t fault = 0;  // The Fault for an invalid index. Zero skips it without a word.
  Negative negative = kInvalid;
};

// A dimension of the table that an index selects from. The stride counts elements.
struct Axis {
  int64_t size;
  int64_t stride;
};

inline constexpr size_t kMaxAxes = 4;

enum class Combine : uint8_t { Assign, Sum, Product, Maximum, Minimum };

// How a scatter treats updates that meet in one element.
enum class Meeting : uint8_t {
  Ignored,  // There are none, or any one of them may win.
  Ordered,  // One invocation walks each column: the positions that only the indices tell apart.
  Atomic,
};

// The operands are the result, the table, and an index for each axis.
void gather(const Bounds& bounds, c10::ArrayRef<Axis> axes, Loop loop);

// The operands are the table, the updates, and an index for each axis.
void scatter(const Bounds& bounds, c10::ArrayRef<Axis> axes, Loop loop,
             Combine combine = Combine::Assign, Meeting meeting = Meeting::Ignored);

bool has_atomics(Combine combine, ScalarType dtype);

}  // namespace torch_ext::kernels
