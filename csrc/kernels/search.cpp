#include "csrc/kernels/search.h"

#include "csrc/kernels/launch.h"

namespace torch_ext::kernels {
namespace {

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
    launch({"search", function, compute, {}, arguments}, part);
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
