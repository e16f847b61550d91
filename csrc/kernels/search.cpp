#include "csrc/kernels/search.h"

#include "csrc/kernels/launch.h"
#include "csrc/kernels/tuning.h"

namespace torch_ext::kernels {
namespace {

constexpr int64_t kMaxPacket = 8;

struct Search {
  // Looks at boundaries [first, last) for the searches whose result so far is `from`.
  void look(int64_t from, int64_t first, int64_t last) {
    Loop part = loop;
    const ScalarType dtype = part.operands[0].dtype;
    Operand& row = part.operands[1];
    row.role = Role::Own;
    row.origin += first * stride;
    row.reach = (last - first - 1) * stride;
    part.operands.append({std::exchange(begun, true) ? loop.operands[0] : constant(0, dtype),
                          constant(from, dtype), constant(first, dtype)});
    for (size_t k = 3; k < part.operands.size(); ++k) part.operands[k].role = Role::Side;
    const std::array arguments{static_cast<uint32_t>(last - first), static_cast<uint32_t>(stride)};
    const Kernel kernel{"search", function, compute, {}, arguments};
    const Tuning& tuning = tuning_of(*loop.device);
    const auto max_range = static_cast<int64_t>(loop.device->capabilities().max_range);
    // The cuts come first, because none can go through a packet.
    for_each_piece(part, 0, part.rank(), max_range, INT64_MAX, [&](Loop piece) {
      if (piece.numel() >= tuning.packet_threshold && piece.operands[1].strides[0] == 0) {
        const int64_t limit = std::min(tuning.packet_bytes / piece.operands[0].size(), kMaxPacket);
        launch(kernel, piece.take_packets(0, packet_for(piece.sizes[0], limit)));
      }
      launch(kernel, piece);
    });
  }

  // A stretch beyond one launch's reach is halved as the shader would, so the probes are the same.
  void cover(int64_t first, int64_t last) {
    if (first == last) return;
    if ((last - first - 1) * std::max<int64_t>(stride, 1) < max_unsplit_bytes(*loop.device)) {
      return look(first, first, last);
    }
    const int64_t middle = (first + last) / 2;
    look(first, middle, middle + 1);
    cover(first, middle);
    cover(middle + 1, last);
  }

  const Function& function;
  ScalarType compute;
  Loop loop;
  int64_t stride;
  bool begun = false;
};

}  // namespace

void search(const Function& function, ScalarType compute, Loop loop, int64_t length,
            int64_t stride) {
  loop.operands[1].see_as(compute);
  loop.operands[2].see_as(compute);
  Search{function, compute, std::move(loop), stride}.cover(0, length);
}

}  // namespace torch_ext::kernels
