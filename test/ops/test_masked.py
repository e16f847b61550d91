"""Selection and filling by a mask, and the positions of nonzero elements."""

import pytest
import torch
from ops.common import each, exact, fails

from torch_ext.testing.operands import layouts, sample, special_values


@each("size", [0, 1, 70, 140_001], core=[140_001])
def test_compaction(size, tuning):
    x = sample(size)
    for mask in (x > 0, x > 99, x < 99):
        exact(torch.masked_select, x, mask)
        exact(torch.masked_scatter, x, mask, -x)
        exact(torch.nonzero, mask)


@pytest.mark.filterwarnings("ignore:Use of masked_fill_ on expanded")
@each("dtype", [torch.bool, torch.float16, torch.complex128], core=[torch.complex128])
def test_masked_fill(dtype):
    mask = sample((4, 5), torch.bool, seed=1)
    for x in layouts(sample((3, 4, 5), dtype)).values():
        exact(torch.Tensor.masked_fill_, x, mask, 3)
    x = x.contiguous()
    exact.over(
        torch.masked_fill, [(x, mask, torch.tensor(2)), (x[0, 0], mask, -1), (x[:0], mask, 1)]
    )
    fails.over(
        torch.Tensor.masked_fill_, [(x, mask.int(), 1), (x[0, 0], mask, 1), (x, mask, sample(1))]
    )


def test_masked_select_forms():
    for x in layouts(sample((3, 4, 5), torch.float64)).values():
        exact(torch.masked_select, x, sample((4, 1), torch.bool))
    exact(torch.masked_select, sample(()), torch.tensor(True))
    exact(torch.masked_select, sample(4), torch.ones(4, dtype=torch.bool), out=torch.ones(8)[::2])
    fails.over(torch.masked_select, [(x, x), (x, sample(7, torch.bool))])


def test_masked_scatter_takes_its_source_in_row_major_order():
    mask = sample((4, 5), torch.bool)
    for source in layouts(sample((3, 4, 5))).values():
        exact(torch.masked_scatter, sample((2, 4, 5), seed=1), mask, source)


def test_masked_scatter_needs_only_as_many_elements_as_it_uses():
    x, mask = sample(4), torch.tensor([True, False, True, False])
    exact.over(torch.masked_scatter, [(x, mask, sample(2)), (x, mask & False, sample(0))])
    fails.over(torch.masked_scatter, [(x, mask, sample(1)), (x, mask, sample(0))])


@each("dtype", [torch.float16, torch.float32, torch.complex128])
def test_nonzero_counts_subnormals_and_nan(dtype):
    exact(torch.nonzero, special_values(dtype))


def test_nonzero_in_any_layout():
    for x in layouts(sample((3, 4, 5), torch.bool)).values():
        exact(torch.nonzero, x)
    for size in (0, 3, 100):
        exact(torch.nonzero_static, x, size=size, fill_value=-7)
