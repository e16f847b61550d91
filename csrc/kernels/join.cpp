#include "csrc/kernels/join.h"

#include "csrc/kernels/indirect.h"
#include "csrc/kernels/launch.h"
#include "csrc/kernels/order.h"
#include "csrc/kernels/tuning.h"
#include "csrc/runtime/device.h"
#include "csrc/vulkan/hazards.h"
#include "csrc/vulkan/transfer.h"

namespace torch_ext::kernels {
namespace {

// Fewer parts do not repay the upload of a table, and longer ones the time to write it.
constexpr size_t kFewestParts = 4;
constexpr int64_t kMostSlices = 512;
// A gather saves about one launch for each of the nine pieces of a padded image.
constexpr int64_t kPieces = 8;

vulkan::Address address_of(const Placed& part) {
  return runtime::address_of(part.tensor->const_data_ptr());
}

// Parts that lie in one buffer are one operand. For each slice of the result, a table tells where
// its first row starts in that operand, and how far apart its rows are.
void gather(const at::Tensor& result, int64_t dim, c10::ArrayRef<Placed> parts,
            vulkan::Range span) {
  const int64_t rows = c10::multiply_integers(result.sizes().slice(0, dim));
  const int64_t row_length = c10::multiply_integers(result.sizes().slice(dim + 1));
  const int64_t size = result.element_size();
  const int64_t row_bytes = row_length * size;
  std::vector<std::array<int32_t, 2>> table;
  for (const Placed& part : parts) {
    const int64_t slices = part.tensor->size(dim);
    const auto start = static_cast<int64_t>(address_of(part) - span.begin);
    for (int64_t s = 0; s < slices; ++s) {
      table.push_back(
          {static_cast<int32_t>(start + s * row_bytes), static_cast<int32_t>(slices * row_bytes)});
    }
  }

  Loop loop = loop_of({result});
  loop.sizes = {row_length, std::ssize(table), rows};
  Operand& target = loop.operands[0];
  target.origin += parts.front().start * row_bytes;
  target.strides = {size, row_bytes, result.size(dim) * row_bytes};
  Operand source = target;
  source.origin = static_cast<int64_t>(span.begin);
  source.strides = {size, 0, 0};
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
  const auto is_small = [&](const at::Tensor& tensor) {
    return tensor.is_contiguous() && tensor.scalar_type() == result.scalar_type() &&
           tensor.size(dim) <= kMostSlices &&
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
      gather(result, dim, parts.slice(0, count), span);
    } else {
      count = 1;
      left.push_back(parts[0]);
    }
    parts = parts.slice(count);
  }
  return left;
}

}  // namespace torch_ext::kernels
