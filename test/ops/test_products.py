import random

import pytest
import torch
from ops.common import close, each, exact, fails

from torch_ext._native import C

DTYPES = [
    torch.float32,
    torch.float16,
    torch.bfloat16,
    torch.float64,
    torch.complex64,
    torch.int64,
    torch.int8,
]


def whole_numbers(*shape, dtype=torch.float32):
    """Their products and sums are exact in any order, so results can be compared exactly."""
    values = torch.randint(-3, 4, (2, *shape)).float()
    return torch.complex(*values) if dtype.is_complex else values[0].to(dtype)


def matrix(rows, columns, layout="plain", dtype=torch.float32):
    if layout == "transposed":
        return whole_numbers(columns, rows, dtype=dtype).t()
    if layout == "unaligned":
        return whole_numbers(rows, columns + 3, dtype=dtype)[:, 1:-2]
    if layout == "strided":
        return whole_numbers(rows, 2 * columns, dtype=dtype)[:, ::2]
    if layout == "broadcast":
        return whole_numbers(1, columns, dtype=dtype).expand(rows, columns)
    return whole_numbers(rows, columns, dtype=dtype)


@each("dtype", DTYPES, core=[torch.float32, torch.float16])
def test_tiles_in_each_dtype(dtype, tuning):
    left, right = matrix(72, 40, dtype=dtype), matrix(40, 80, "transposed", dtype)
    exact(torch.addmm, whole_numbers(80, dtype=dtype), left, right, beta=2, alpha=-1)


@pytest.mark.parametrize(
    ("left", "right", "dtype"),
    [
        ("transposed", "plain", torch.float32),
        ("transposed", "unaligned", torch.float16),
        ("unaligned", "strided", torch.float32),
        ("broadcast", "unaligned", torch.float32),
    ],
)
def test_layouts(left, right, dtype, tuning):
    exact(torch.mm, matrix(136, 51, left, dtype), matrix(51, 72, right, dtype))


@each("layout", ["plain", "transposed"], core=["transposed"])
@pytest.mark.parametrize(("rows", "dtype"), [(1, torch.float32), (3, torch.bfloat16)])
def test_few_rows(rows, dtype, layout, tuning):
    exact(torch.mm, matrix(rows, 520, dtype=dtype), matrix(520, 136, layout, dtype))


@each("dtype", [torch.float32, torch.complex64, torch.int8], core=[torch.float32])
def test_fenced_rows(dtype):
    """Whether these are the default depends on the processor."""
    C.tune(["class=software", "direct_rows=32", "direct_fence=2"])
    try:
        exact(torch.mm, matrix(75, 41, dtype=dtype), matrix(41, 83, dtype=dtype))
    finally:
        C.tune([])


@each("dtype", [torch.float32, torch.float16], core=[torch.float16])
def test_nothing_past_the_depth_counts(dtype, tuning):
    """Loads past the edge read an operand's first element."""
    left, right = matrix(72, 37, dtype=dtype), matrix(37, 80, dtype=dtype)
    left[0, 0] = right[0, 0] = torch.nan
    exact(torch.mm, left, right)


def test_matrix_times_vector(tuning):
    exact(torch.addmv, whole_numbers(301), matrix(301, 263), whole_numbers(263))


@pytest.mark.core
@pytest.mark.parametrize("rows", [2, 9])
def test_a_long_depth_is_split(rows, tuning):
    exact(torch.addmm, matrix(rows, 9), matrix(rows, 70_001), matrix(70_001, 9), alpha=2)


def test_a_long_dot_product(tuning):
    exact(torch.dot, whole_numbers(200_003), whole_numbers(400_006)[::2])


def test_batches(tuning):
    exact(torch.bmm, whole_numbers(70_000, 2, 3), whole_numbers(70_000, 3, 2))
    exact(torch.bmm, whole_numbers(50, 5, 32), whole_numbers(50, 32, 20))
    exact(torch.baddbmm, matrix(33, 1), whole_numbers(5, 33, 24), whole_numbers(5, 24, 40))
    exact(torch.addbmm, matrix(33, 40), whole_numbers(5, 33, 24), whole_numbers(5, 24, 40))
    exact(torch.matmul, whole_numbers(5, 33, 24), whole_numbers(24, 40).expand(5, 24, 40))


@each("dtype", [torch.float16, torch.bfloat16])
def test_halves_accumulate_in_float32(dtype, tuning):
    eights = torch.full((72, 4096), 8, dtype=dtype)
    close(lambda x: torch.addmm(x[0, :72], x, x.t(), alpha=1 / 64), eights)


def test_float32_keeps_all_its_bits(tuning):
    exact(torch.mm, torch.rand(80, 64), torch.eye(64))


def test_special_values_stay_in_their_row_and_column(tuning):
    left, right = matrix(35, 67), matrix(67, 37)
    left[34, 66], right[66, 3] = torch.inf, torch.nan
    close(torch.mm, left, right)


def test_beta_zero_ignores_the_input():
    exact(torch.addmm, torch.full((3, 3), torch.nan), matrix(3, 4), matrix(4, 3), beta=0)


def test_alpha_zero_ignores_the_factors():
    exact(torch.addmm, matrix(3, 3), torch.full((3, 4), torch.nan), matrix(4, 3), alpha=0)


def test_in_place_adds_once(tuning):
    exact(torch.Tensor.addmm_, matrix(35, 67), matrix(35, 40), matrix(40, 67))


def test_the_result_may_be_a_factor():
    square = matrix(48, 48)
    on_device = square.to("privateuseone")
    assert torch.equal(torch.mm(on_device, on_device, out=on_device).cpu(), square @ square)


def test_conjugate_views():
    values = matrix(5, 5, dtype=torch.complex64)
    close(lambda x: x.mH @ x, values)
    close(torch.vdot, values[0], values[1])


def test_int8_sums_in_int32():
    exact(torch._int_mm, *(torch.randint(-128, 128, (24, 24), dtype=torch.int8) for _ in "ab"))


def test_bad_arguments():
    fails(torch.mm, matrix(2, 3), matrix(3, 2, dtype=torch.int32))
    fails(torch.addmm, matrix(3, 3), matrix(2, 3), matrix(3, 2))
    fails(torch.dot, whole_numbers(2), whole_numbers(3))


def test_random_shapes(tuning):
    draw = random.Random(0)
    for _ in range(4):
        m, k, n = (draw.choice([1, 7, 65, 129, 257]) for _ in range(3))
        exact(torch.mm, matrix(m, k, "unaligned"), matrix(k, n, "unaligned"))
