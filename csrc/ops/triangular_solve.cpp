// Triangular systems, which the delta rule of linear attention solves in every layer.
#include <ATen/ATen.h>
#include <ATen/native/BatchLinearAlgebra.h>
#include <ATen/native/TransposeType.h>

#include "csrc/kernels/substitute.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/register.h"

namespace torch_ext::ops {
namespace {

using at::native::TransposeType;

// Solves one half, takes what that explains from the other, and solves the other.
void solve(const at::Tensor& matrix, const at::Tensor& sides, bool upper, bool unit_diagonal) {
  if (matrix.size(-1) <= kernels::kMostUnknowns) {
    return kernels::substitute(matrix, sides, upper, unit_diagonal);
  }
  const int first = upper ? 1 : 0;
  const int second = 1 - first;
  const auto halves = sides.chunk(2, -2);
  const auto block = [&](int i, int j) { return matrix.chunk(2, -2)[i].chunk(2, -1)[j]; };
  solve(block(first, first), halves[first], upper, unit_diagonal);
  halves[second].sub_(block(second, first).matmul(halves[first]));
  solve(block(second, second), halves[second], upper, unit_diagonal);
}

// ATen has accounted for lazy conjugation and negation, and means the values in memory.
at::Tensor as_stored(const at::Tensor& tensor) {
  const at::Tensor plain = tensor.is_conj() ? tensor.conj() : tensor;
  return plain.is_neg() ? plain._neg_view() : plain;
}

void solve_in_place(const at::Tensor& matrix, const at::Tensor& sides, bool left, bool upper,
                    TransposeType transpose, bool unit_diagonal) {
  check_dtype("triangular_solve", matrix.scalar_type(), kInexact & ~kHalves);
  TORCH_CHECK(sides.dtype() == matrix.dtype(), "Expected a right side of dtype ", matrix.dtype(),
              ", but got ", sides.dtype());
  if (sides.numel() == 0) return;
  // As in BLAS, the matrix lies in column-major order, whatever its strides.
  at::Tensor system = as_stored(matrix.stride(-1) == 1 ? matrix.mT() : matrix);
  if (transpose == TransposeType::ConjTranspose) system = system.conj_physical();
  // x @ a = b is the system of the transposes.
  const bool flips = (transpose != TransposeType::NoTranspose) == left;
  solve(flips ? system.mT() : system, left ? as_stored(sides) : as_stored(sides).mT(),
        upper != flips, unit_diagonal);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  at::native::triangular_solve_stub.set_privateuse1_dispatch_ptr(solve_in_place);
  add_kernel(m, "linalg_solve_triangular", at::native::linalg_solve_triangular);
  add_kernel(m, "linalg_solve_triangular.out", at::native::linalg_solve_triangular_out);
}

}  // namespace
}  // namespace torch_ext::ops
