#include "csrc/kernels/substitute.h"

#include "csrc/kernels/launch.h"

namespace torch_ext::kernels {

void substitute(const at::Tensor& matrix, const at::Tensor& sides, bool upper, bool unit_diagonal) {
  const int64_t size = matrix.size(-1);
  const int64_t column_step = sides.stride(-2) * sides.element_size();
  const int64_t row_step = matrix.stride(-2) * matrix.element_size();
  const int64_t element_step = matrix.stride(-1) * matrix.element_size();
  const at::Tensor tops = sides.select(-2, 0);
  Loop loop = loop_of({tops, tops, matrix.select(-2, 0).narrow(-1, 0, 1).expand_as(tops)});
  loop.operands[0].reach = loop.operands[1].reach = (size - 1) * column_step;
  loop.operands[2].reach = (size - 1) * (row_step + element_step);

  const std::array<uint32_t, 6> arguments{
      static_cast<uint32_t>(size),     static_cast<uint32_t>(column_step),
      static_cast<uint32_t>(row_step), static_cast<uint32_t>(element_step),
      static_cast<uint32_t>(upper),    static_cast<uint32_t>(unit_diagonal)};
  launch({.engine = "substitute",
          .function = {"matrices", "substitute"},
          .compute = sides.scalar_type(),
          .options = {{{"MOST_UNKNOWNS", kMostUnknowns}}},
          .arguments = arguments,
          .arithmetic = size * size / 2},
         loop);
}

}  // namespace torch_ext::kernels
