// A strided iteration space with its operands: what every engine plans and launches.
#pragma once

#include <ATen/TensorIterator.h>
#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include <array>
#include <cstring>

#include "csrc/kernels/dtype.h"
#include "csrc/vulkan/device.h"

namespace torch_ext::kernels {

enum class Source : uint8_t {
  Memory,    // Strides count bytes from an address.
  Index,     // The value is the position itself: origin plus strides.
  Constant,  // One value, which travels with the launch.
};

// What an engine does with an input: feed it to the function as an element, hand it to the
// function beside the elements, or keep it for itself.
enum class Role : uint8_t { Data, Side, Own };

struct Operand {
  Source source;
  ScalarType dtype;
  ScalarType seen_as;  // What the function takes or gives. The shader casts between the two.
  Role role = Role::Data;
  int64_t origin = 0;
  int64_t packet_stride = 0;
  int64_t reach = 0;  // Bytes past each position that the shader may also touch.
  c10::DimVector strides;
  alignas(16) std::array<uint32_t, 4> bytes{};  // Of a constant.

  // A constant is cast here, so that its own dtype makes no further shader.
  void see_as(ScalarType wanted);

  int64_t size() const {
    return source == Source::Memory ? static_cast<int64_t>(c10::elementSize(dtype)) : 1;
  }
};

template <class T>
Operand constant(T value, Role role = Role::Data) {
  constexpr ScalarType kDtype = c10::CppTypeToScalarType<T>::value;
  Operand operand{Source::Constant, kDtype, kDtype, role};
  std::memcpy(operand.bytes.data(), &value, sizeof(T));
  return operand;
}

// Throws if `dtype` cannot hold the value, as the CPU's kernels do.
Operand constant(const c10::Scalar& value, ScalarType dtype, Role role = Role::Data);

// A real number, in the precision that `compute` has in a shader.
inline Operand number(double value, ScalarType compute, Role role = Role::Data) {
  return compute == at::kDouble ? constant(value, role) : constant(static_cast<float>(value), role);
}

// Casts the element at a host address as copy_ would.
Operand constant_at(const void* element, ScalarType from, ScalarType to);

// The tensor's first element, seen as its own dtype. The caller gives it strides.
Operand origin_of(const at::Tensor& tensor, bool written);

// Throws unless both are the same one of our devices.
void check_same_device(c10::Device first, c10::Device other);

// The offsets from an operand's origin that a loop touches. `end` is one past the last.
struct Extent {
  int64_t begin;
  int64_t end;
};

struct Loop {
  vulkan::Device* device;
  c10::DimVector sizes;                   // Fastest first.
  c10::SmallVector<Operand, 4> operands;  // Outputs first.
  int outputs = 1;
  int inner = 0;       // Leading dimensions that one invocation walks itself.
  int64_t packet = 1;  // Elements that one position stands for.

  int rank() const { return static_cast<int>(sizes.size()); }
  // The positions in dimensions [first, last).
  int64_t count(int first, int last) const;
  int64_t numel() const { return count(0, rank()) * packet; }
  Extent extent(const Operand& operand, int first, int last) const;
  Extent extent(const Operand& operand) const { return extent(operand, 0, rank()); }

  void narrow(int dim, int64_t start, int64_t length);
  // With stride 0 for every operand.
  void insert_dim(int dim, int64_t size);
  // Makes `dim` count `size` positions, and a new next dimension count those runs. Gives the
  // positions that are left over as another loop, with no elements if there are none.
  Loop split_dim(int dim, int64_t size);
  // Like split_dim(), but the run becomes the packet. A spread packet takes its elements from
  // equal parts of the dimension instead of side by side.
  Loop take_packets(int dim, int64_t size, bool spread = false);
  // Appends an input whose value is the position under these strides.
  void add_index(c10::IntArrayRef strides, ScalarType dtype, Role role = Role::Data);
  // Appends one that counts along a single dimension.
  void add_counter(int dim, ScalarType dtype, Role role = Role::Data);
};

// CPU scalars become constants. Each operand is seen as its own dtype.
Loop loop_of(const at::TensorIteratorBase& iter);

// Over tensors of one shape, in row-major order and without merging dimensions.
Loop loop_of(at::TensorList tensors, int outputs = 1);

// Memory that lives until the returned pointer dies. Later work on the stream may reuse it then.
// The operand is dense over the loop's dimensions where `along` is true, and constant elsewhere.
Operand temporary(const Loop& loop, ScalarType dtype, c10::function_ref<bool(int)> along,
                  c10::DataPtr& memory);
// Dense over all of them.
Operand temporary(const Loop& loop, ScalarType dtype, c10::DataPtr& memory);

// Cuts dimensions [first, last) until they hold at most `max_count` positions and no operand spans
// more than `max_bytes` in dimensions [0, last).
void for_each_piece(const Loop& loop, int first, int last, int64_t max_bytes, int64_t max_count,
                    c10::function_ref<void(const Loop&)> visit);

// Cuts any dimension until one launch reaches each operand. An engine does this before it takes
// packets, because no cut can go through one.
void for_each_reachable_piece(const Loop& loop, c10::function_ref<void(const Loop&)> visit);

// The longest packet up to `limit` that wastes little of a dimension.
int64_t packet_for(int64_t size, int64_t limit);

// Whether the operand's packets can move as aligned words of up to 16 bytes.
bool is_packed(const Loop& loop, const Operand& operand, int64_t packet, int64_t packet_stride);

}  // namespace torch_ext::kernels
