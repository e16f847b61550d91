#include "csrc/kernels/join.h"

#include <numeric>

#include "csrc/kernels/indirect.h"
#include "csrc/kernels/launch.h"
#include "csrc/kernels/tuning.h"
#include "csrc/runtime/device.h"
#include "csrc/vulkan/hazards.h"
#include "csrc/vulkan/transfer.h"

namespace torch_ext::kernels {
namespace {

// Fewer parts do not repay the upload of a table, and longer ones the time to write it.
constexpr size_t kFewestParts = 4;
constexpr int64_t kMostSlices = 1024;
// piecewise_threshold is the price of a padded image's launches. A part costs only one.
constexpr int64_t kPieces = 4;

vulkan::Address address_of(const Placed& part) {
  return runtime::address_of(part.tensor->const_data_ptr());
}

// Parts that lie in one buffer are one operand. For each slice of the result, `thickness` positions
// of `dim`, a table tells where its first row starts in that operand and how far apart its rows
// are.
void gather(const at::Tensor& result, int64_t dim, int64_t thickness, c10::ArrayRef<Placed> parts,
            vulkan::Range span) {
  const int64_t position_bytes =
      c10::multiply_integers(result.sizes().slice(dim + 1)) * result.element_size();
  const int64_t row_bytes = thickness * position_bytes;
  Loop loop = loop_of({result});
  Operand& target = loop.operands[0];
  int64_t word = std::gcd(int64_t{16}, std::gcd(row_bytes, target.origin));
  std::vector<std::array<int32_t, 2>> table;
  for (const Placed& part : parts) {
    const int64_t pitch = part.tensor->size(dim) * position_bytes;
    const auto start = static_cast<int64_t>(address_of(part) - span.begin);
    word = std::gcd(word, static_cast<int64_t>(address_of(part)));
    for (int64_t offset = 0; offset < pitch; offset += row_bytes) {
      table.push_back({static_cast<int32_t>(start + offset), static_cast<int32_t>(pitch)});
    }
  }

  loop.sizes = {row_bytes / word, std::ssize(table),
                c10::multiply_integers(result.sizes().slice(0, dim))};
  target.dtype = carrier_dtype(word);
  target.origin += parts.front().start * position_bytes;
  target.strides = {word, row_bytes, result.size(dim) * position_bytes};
  Operand source = target;
  source.origin = static_cast<int64_t>(span.begin);
  source.strides = {word, 0, 0};
  source.reach = static_cast<int64_t>(span.size()) - row_bytes;
  c10::DataPtr memory;
  Operand starts = temporary(loop, at::kLong, [](int d) { return d == 1; }, memory);
  vulkan::upload(*loop.device, starts.origin, table.data(), table.size() * sizeof(table[0]));
  starts.dtype = starts.seen_as = at::kInt;
  Operand pitches = starts;
  pitches.origin += sizeof(int32_t);
  loop.operands.append({source, starts, pitches});
  loop.add_index({0, 0, 1}, at::kInt);
  copy_indirect({"rearrange", "cat", Function::kMovesOnly}, std::move(loop), 1);
}

}  // namespace

std::vector<Placed> join_small(const at::Tensor& result, int64_t dim, c10::ArrayRef<Placed> parts) {
  if (parts.size() < kFewestParts || !result.is_contiguous()) return parts.vec();
  const vulkan::Device& device = runtime::device_at(result.device().index());
  const auto window =
      static_cast<uint64_t>(std::min<int64_t>(max_unsplit_bytes(device), INT32_MAX));
  int64_t thickness = 0;
  for (const Placed& part : parts) thickness = std::gcd(thickness, part.tensor->size(dim));
  const auto is_small = [&](const at::Tensor& tensor) {
    return tensor.is_contiguous() && tensor.scalar_type() == result.scalar_type() &&
           tensor.size(dim) <= kMostSlices * thickness &&
           tensor.numel() < tuning_of(device).piecewise_threshold / kPieces;
  };
  std::vector<Placed> left;
  while (!parts.empty()) {
    const vulkan::Buffer* buffer = &vulkan::Buffer::holding(address_of(parts[0]));
    vulkan::Range span{address_of(parts[0]), address_of(parts[0])};
    size_t count = 0;
    for (; count < parts.size() && is_small(*parts[count].tensor); ++count) {
      const vulkan::Address begin = address_of(parts[count]);
      const vulkan::Range wider{std::min(span.begin, begin),
                                std::max(span.end, begin + parts[count].tensor->nbytes())};
      if (wider.size() > window || &vulkan::Buffer::holding(begin) != buffer) break;
      span = wider;
    }
    if (count >= kFewestParts) {
      gather(result, dim, thickness, parts.slice(0, count), span);
    } else {
      count = 1;
      left.push_back(parts[0]);
    }
    parts = parts.slice(count);
  }
  return left;
}

}  // namespace torch_ext::kernels
