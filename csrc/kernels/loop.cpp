#include "csrc/kernels/loop.h"

#include <ATen/Dispatch_v2.h>
#include <c10/core/DynamicCast.h>

#include <bit>

#include "csrc/runtime/allocator.h"
#include "csrc/runtime/device.h"

namespace torch_ext::kernels {
namespace {

template <class Make>
Operand make_constant(ScalarType dtype, const Make& make) {
  return AT_DISPATCH_V2(dtype, "constant", AT_WRAP([&] { return make(scalar_t{}); }),
                        AT_EXPAND(AT_ALL_TYPES_AND_COMPLEX), AT_EXPAND(AT_FLOAT8_TYPES),
                        AT_EXPAND(AT_BAREBONES_UNSIGNED_TYPES), at::kBool, at::kHalf, at::kBFloat16,
                        at::kComplexHalf);
}

Operand memory_operand(ScalarType dtype, const void* data) {
  return {Source::Memory, dtype, dtype, Role::Data,
          static_cast<int64_t>(runtime::address_of(data))};
}

}  // namespace

Operand constant(const c10::Scalar& value, ScalarType dtype, Role role) {
  return make_constant(dtype, [&]<class T>(T /*tag*/) { return constant(value.to<T>(), role); });
}

Operand constant_at(const void* element, ScalarType from, ScalarType to) {
  return make_constant(
      to, [&]<class T>(T /*tag*/) { return constant(c10::fetch_and_cast<T>(from, element)); });
}

Operand origin_of(const at::Tensor& tensor, bool written) {
  return memory_operand(tensor.scalar_type(),
                        written ? tensor.mutable_data_ptr() : tensor.const_data_ptr());
}

void check_same_device(c10::Device first, c10::Device other) {
  TORCH_CHECK(first == other && first.is_privateuseone(),
              "Expected all tensors to be on the same device, but found at least two devices, ",
              first, " and ", other, "!");
}

void Operand::see_as(ScalarType wanted) {
  if (source == Source::Constant && dtype != wanted) {
    bytes = constant_at(bytes.data(), dtype, wanted).bytes;
    dtype = wanted;
  }
  seen_as = wanted;
}

int64_t Loop::count(int first, int last) const {
  return c10::multiply_integers(sizes.begin() + first, sizes.begin() + last);
}

Extent Loop::extent(const Operand& operand, int first, int last) const {
  Extent extent{0, operand.size() + operand.reach};
  const auto stretch = [&](int64_t distance) {
    (distance < 0 ? extent.begin : extent.end) += distance;
  };
  stretch((packet - 1) * operand.packet_stride);
  for (int d = first; d < last; ++d) stretch((sizes[d] - 1) * operand.strides[d]);
  return extent;
}

void Loop::narrow(int dim, int64_t start, int64_t length) {
  sizes[dim] = length;
  for (Operand& operand : operands) {
    if (operand.source != Source::Constant) operand.origin += start * operand.strides[dim];
  }
}

void Loop::insert_dim(int dim, int64_t size) {
  sizes.insert(sizes.begin() + dim, size);
  for (Operand& operand : operands) {
    if (operand.source != Source::Constant)
      operand.strides.insert(operand.strides.begin() + dim, 0);
  }
}

Loop Loop::split_dim(int dim, int64_t size) {
  const int64_t runs = sizes[dim] / size;
  Loop rest = *this;
  rest.narrow(dim, runs * size, sizes[dim] % size);
  sizes[dim] = size;
  insert_dim(dim + 1, runs);
  for (Operand& operand : operands) {
    if (operand.source != Source::Constant) operand.strides[dim + 1] = operand.strides[dim] * size;
  }
  return rest;
}

Loop Loop::take_packets(int dim, int64_t size, bool spread) {
  Loop rest = split_dim(dim, size);
  packet = size;
  sizes.erase(sizes.begin() + dim);
  for (Operand& operand : operands) {
    if (operand.source == Source::Constant) continue;
    const int64_t stride = operand.strides[dim];
    operand.strides.erase(operand.strides.begin() + dim);
    operand.packet_stride = spread ? stride * sizes[dim] : stride;
    if (spread) operand.strides[dim] = stride;
  }
  return rest;
}

void Loop::add_index(c10::IntArrayRef strides, ScalarType dtype, Role role) {
  operands.push_back({.source = Source::Index,
                      .dtype = dtype,
                      .seen_as = dtype,
                      .role = role,
                      .strides = c10::DimVector(strides)});
}

void Loop::add_counter(int dim, ScalarType dtype, Role role) {
  c10::DimVector strides(rank(), 0);
  strides[dim] = 1;
  add_index(strides, dtype, role);
}

Loop loop_of(const at::TensorIteratorBase& iter) {
  const c10::Device device = iter.device(0);
  Loop loop{&runtime::device_at(device.index()), c10::DimVector(iter.shape()), {}, iter.noutputs()};
  for (int k = 0; k < iter.ntensors(); ++k) {
    const ScalarType dtype = iter.dtype(k);
    if (k >= iter.noutputs() && iter.is_cpu_scalar(k) && iter.tensor_base(k).dim() == 0) {
      Operand& scalar = loop.operands.emplace_back(Operand{Source::Constant, dtype, dtype});
      std::memcpy(scalar.bytes.data(), iter.data_ptr(k), c10::elementSize(dtype));
      continue;
    }
    check_same_device(device, iter.device(k));
    loop.operands.push_back(memory_operand(dtype, iter.data_ptr(k)));
    loop.operands.back().strides.assign(iter.strides(k).begin(), iter.strides(k).end());
  }
  if (loop.rank() == 0) loop.insert_dim(0, 1);
  return loop;
}

Loop loop_of(at::TensorList tensors, int outputs) {
  const at::Tensor& first = tensors.front();
  Loop loop{&runtime::device_at(first.device().index()),
            c10::DimVector(first.sizes().rbegin(), first.sizes().rend()),
            {},
            outputs};
  for (const at::Tensor& tensor : tensors) {
    check_same_device(first.device(), tensor.device());
    const bool written = static_cast<int>(loop.operands.size()) < outputs;
    Operand operand = origin_of(tensor, written);
    for (int64_t d = tensor.dim() - 1; d >= 0; --d) {
      operand.strides.push_back(tensor.stride(d) * tensor.element_size());
    }
    loop.operands.push_back(std::move(operand));
  }
  if (loop.rank() == 0) loop.insert_dim(0, 1);
  return loop;
}

Operand temporary(const Loop& loop, ScalarType dtype, c10::function_ref<bool(int)> along,
                  c10::DataPtr& memory) {
  c10::DimVector strides(loop.rank(), 0);
  auto bytes = static_cast<int64_t>(c10::elementSize(dtype));
  for (int d = 0; d < loop.rank(); ++d) {
    if (along(d)) strides[d] = std::exchange(bytes, bytes * loop.sizes[d]);
  }
  memory = runtime::allocate(*loop.device, bytes);
  Operand operand = memory_operand(dtype, memory.get());
  operand.strides = std::move(strides);
  return operand;
}

Operand temporary(const Loop& loop, ScalarType dtype, c10::DataPtr& memory) {
  return temporary(loop, dtype, [](int /*dim*/) { return true; }, memory);
}

void for_each_piece(const Loop& loop, int first, int last, int64_t max_bytes, int64_t max_count,
                    c10::function_ref<void(const Loop&)> visit) {
  int cut = -1;
  int64_t widest = 0;
  const auto consider = [&](int dim, int64_t width) {
    if (width <= widest) return;
    widest = width;
    cut = dim;
  };
  for (const Operand& operand : loop.operands) {
    if (operand.source == Source::Constant) continue;
    const Extent extent = loop.extent(operand, 0, last);
    if (extent.end - extent.begin <= (operand.source == Source::Index ? INT32_MAX : max_bytes))
      continue;
    for (int d = first; d < last; ++d)
      consider(d, (loop.sizes[d] - 1) * std::abs(operand.strides[d]));
    TORCH_CHECK(cut >= 0, "An operand spans more bytes than this device can reach in one launch");
  }
  if (cut < 0 && loop.count(first, last) > max_count) {
    for (int d = first; d < last; ++d) consider(d, loop.sizes[d]);
  }
  if (cut < 0) return visit(loop);

  // A power of two keeps the second piece as aligned as the first.
  const int64_t size = loop.sizes[cut];
  const auto half = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(size - 1)));
  for (const auto& [start, length] : {std::pair<int64_t, int64_t>{0, half}, {half, size - half}}) {
    Loop piece = loop;
    piece.narrow(cut, start, length);
    for_each_piece(piece, first, last, max_bytes, max_count, visit);
  }
}

void for_each_reachable_piece(const Loop& loop, c10::function_ref<void(const Loop&)> visit) {
  const auto max_range = static_cast<int64_t>(loop.device->capabilities().max_range);
  for_each_piece(loop, 0, loop.rank(), max_range, INT64_MAX, visit);
}

int64_t packet_for(int64_t size, int64_t limit) {
  // What is left over goes one element at a time, in a launch of its own.
  constexpr int64_t kPacketsThatHideTheRest = 8;
  int64_t packet = std::max<int64_t>(limit, 1);
  while (size % packet != 0 && size < kPacketsThatHideTheRest * packet) packet /= 2;
  return packet;
}

bool is_packed(const Loop& loop, const Operand& operand, int64_t packet, int64_t packet_stride) {
  const int64_t size = operand.size();
  if (std::abs(packet_stride) != size || !std::has_single_bit(static_cast<uint64_t>(packet))) {
    return false;
  }
  int64_t offsets = packet_stride < 0 ? operand.origin + size : operand.origin;
  for (int d = 0; d < loop.rank(); ++d) offsets |= loop.sizes[d] > 1 ? operand.strides[d] : 0;
  return offsets % std::min<int64_t>(packet * size, 16) == 0;
}

}  // namespace torch_ext::kernels
