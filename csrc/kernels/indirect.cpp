#include "csrc/kernels/indirect.h"

#include "csrc/kernels/launch.h"

namespace torch_ext::kernels {

void copy_indirect(const Function& function, Loop loop, int displaced) {
  const ScalarType carrier = carrier_dtype(loop.operands[0].size());
  for (size_t k = 0; k < loop.operands.size(); ++k) {
    Operand& operand = loop.operands[k];
    if (k < 2) {
      operand.dtype = operand.seen_as = carrier;
    } else {
      operand.role = Role::Side;
    }
  }
  for_each_window(loop, displaced, [&](int64_t start, int64_t size) {
    const std::array arguments{static_cast<uint32_t>(start), static_cast<uint32_t>(start >> 32),
                               static_cast<uint32_t>(size)};
    launch({"indirect", function, carrier, {{{"DISPLACED", displaced}}}, arguments}, loop);
  });
}

void for_each_window(Loop& loop, int displaced,
                     c10::function_ref<void(int64_t start, int64_t size)> visit) {
  Operand& target = loop.operands[displaced];
  const int64_t origin = target.origin;
  const int64_t total = target.reach + target.size();
  const int64_t window = max_unsplit_bytes(*loop.device);
  for (int64_t start = 0; start < total; start += window) {
    const int64_t size = std::min(window, total - start);
    target.origin = origin + start;
    target.reach = size - target.size();
    visit(start, size);
  }
}

}  // namespace torch_ext::kernels
