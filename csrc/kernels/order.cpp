#include "csrc/kernels/order.h"

namespace torch_ext::kernels {
namespace {

// Visits the sizes, and the strides of each operand that has any.
template <class Visit>
void for_each_list(Loop& loop, const Visit& visit) {
  visit(loop.sizes);
  for (Operand& operand : loop.operands) {
    if (operand.source != Source::Constant) visit(operand.strides);
  }
}

bool continues(const Loop& loop, int dim) {
  return std::all_of(loop.operands.begin(), loop.operands.end(), [&](const Operand& operand) {
    return operand.source == Source::Constant ||
           operand.strides[dim] == operand.strides[dim - 1] * loop.sizes[dim - 1];
  });
}

}  // namespace

void move_dim(Loop& loop, int dim, int to) {
  for_each_list(loop, [&](c10::DimVector& list) {
    const int64_t moved = list[dim];
    list.erase(list.begin() + dim);
    list.insert(list.begin() + to, moved);
  });
}

int sort_and_merge(Loop& loop, int first, int last, int leader) {
  // Broadcast dimensions go late, and those of size 1 last, where they merge into any other.
  const auto key = [&](int d) {
    const int64_t stride = loop.operands[leader].strides[d];
    return std::tuple(loop.sizes[d] == 1, stride == 0, std::abs(stride));
  };
  for (int d = first + 1; d < last; ++d) {
    int to = d;
    while (to > first && key(d) < key(to - 1)) --to;
    if (to != d) move_dim(loop, d, to);
  }
  for (int d = last - 1; d > first; --d) {
    if (loop.sizes[d] != 1 && !continues(loop, d)) continue;
    loop.sizes[d - 1] *= loop.sizes[d];
    for_each_list(loop, [&](c10::DimVector& list) { list.erase(list.begin() + d); });
    --last;
  }
  return last;
}

void make_inner(Loop& loop, c10::function_ref<bool(int)> is_chosen) {
  for (int d = 0; d < loop.rank(); ++d) {
    if (is_chosen(d)) move_dim(loop, d, loop.inner++);
  }
  if (loop.inner == 0) loop.insert_dim(loop.inner++, 1);
  sort_and_merge(loop, loop.inner, loop.rank(), loop.outputs);
  loop.inner = sort_and_merge(loop, 0, loop.inner, loop.outputs);
}

}  // namespace torch_ext::kernels
