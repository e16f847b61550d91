"""Searches, unique and histograms."""

import math

import pytest
import torch
from ops.common import close, each, exact, fails

from torch_ext.testing import DEVICE
from torch_ext.testing.operands import layouts, special_values

pytestmark = pytest.mark.filterwarnings("ignore:.*is non-contiguous")

EVERYTHING = {"return_inverse": True, "return_counts": True}


@each("dtype", [torch.int64, torch.float16, torch.float32, torch.float64], core=[torch.float32])
def test_searches_among_special_values(dtype):
    values = special_values(dtype)
    for right in (False, True):
        exact(torch.searchsorted, values.repeat(2).sort().values, values, right=right)
    exact(torch.isin, values, values[::2])
    exact(torch.isin, values, values[values != values].repeat(9), invert=True)


def test_searches_in_every_layout():
    boundaries, values = torch.randn(3, 4, 5).sort().values, torch.randn(3, 4, 7)
    for view in layouts(boundaries).values():
        exact(torch.searchsorted, view, values, out_int32=True)
    for view in layouts(values).values():
        exact(torch.bucketize, view, boundaries[0, 0])


@each("length", [1, 2, 255, 256])
def test_searches_that_share_a_packet(length, tuning):
    boundaries = torch.randint(99, (3, length)).sort().values
    values = torch.randint(-1, 101, (3, 1501))
    exact(torch.searchsorted, boundaries, values, right=True)
    exact(torch.bucketize, values.float(), boundaries[0].float(), out_int32=True)


def test_searches_compare_in_the_common_dtype():
    whole = torch.tensor([1, 2, 2**24, 2**24 + 1])
    exact(torch.searchsorted, whole, torch.tensor([1.5, 2**24]), right=True)
    exact(torch.searchsorted, whole, 2**24 + 1)
    exact(torch.bucketize, 1.5, whole)
    exact(torch.isin, whole, torch.tensor([1.5, 2]))
    exact(torch.isin, 2**24 + 1, whole[:3])
    exact(torch.isin, whole, 2.0)


def test_searches_of_nothing():
    x = torch.randn(5)
    for fn in (torch.searchsorted, torch.isin):
        exact.over(fn, [(x[:0], x), (x, x[:0]), (x[:1], x), (x, x[:1])])


def test_search_into_its_own_boundaries():
    x = torch.arange(0, 2000, 2).to(DEVICE)
    torch.searchsorted(x, x.flip(0), out=x)
    assert x.tolist() == list(reversed(range(1000)))


def test_sorter():
    x, values = torch.randn(3, 9), torch.randn(3, 4)
    exact(torch.searchsorted, x, values, sorter=x.argsort())
    for sorter in (x.argsort() + 1, x.argsort() - 1, x.argsort().int(), x.argsort()[:2]):
        fails(torch.searchsorted, x, values, sorter=sorter)


@each("fn", [torch.unique, torch.unique_consecutive], core=[torch.unique])
def test_unique_elements(fn):
    x = torch.randint(-40, 40, (50, 101)) << 40
    for view in (x, x.t(), x[0, 0], x[:0]):
        exact(fn, view, **EVERYTHING)
    exact(fn, torch.tensor([1, math.nan, 1, 1, math.inf, math.nan]), return_counts=True)


@each("fn", [torch.unique, torch.unique_consecutive])
def test_unique_slices(fn):
    x = torch.randint(2, (40, 3, 2))
    for dim in (0, 1, -1):
        exact(fn, x, dim=dim, **EVERYTHING)
    exact(fn, x[:, 0, 0], dim=0, **EVERYTHING)
    exact(fn, x[:0], dim=0, **EVERYTHING)
    fails(fn, x[:0], dim=1)
    # Rows that differ only in their first or their last element.
    wide = torch.randint(5, (1001,)).repeat(7, 1)
    wide[[1, 2], -1] = 9
    wide[4, 0] = -1
    exact(fn, wide, dim=0, **EVERYTHING)


@each("bins", [1, 7, 100_000], core=[7])
def test_bincount(bins, tuning):
    x = torch.randint(bins, (50_001,))
    exact(torch.bincount, x)
    exact(torch.bincount, x.int()[::2], minlength=9)
    exact(torch.bincount, x, torch.randint(-3, 4, x.shape).float())


def test_bincount_of_bad_input():
    x = torch.tensor([1, 2, 3])
    fails.over(torch.bincount, [(-x,), (x[None],), (x.float(),), (x, x[:2]), (x, None, -1)])
    fails(torch.bincount, torch.tensor([2**63 - 1]))


@each("dtype", [torch.bfloat16, torch.float32, torch.float64], core=[torch.float32])
def test_histc_at_the_edges(dtype):
    x = (torch.arange(-30, 130) / 10).to(dtype)
    for bins, low, high in [(100, 0, 10), (7, 0.3, 1), (53, 0, 0)]:
        exact(torch.histc, x, bins, low, high)
    exact(torch.histc, special_values(dtype, subnormals=False), 5, -2, 3)


@pytest.mark.parametrize("first", [0, 2**30])
def test_histc_counts_integers_as_cuda_does(first):
    experts = torch.randint(129, (1000,), dtype=torch.int32)
    counts = torch.histc((experts + first).to(DEVICE), 128, first, first + 127)
    assert counts.dtype == torch.int32
    assert counts.tolist() == experts.bincount()[:128].tolist()


def test_histograms_of_one_value():
    for value in (0.0, 3.0, -(2.0**40)):
        exact(torch.histc, torch.full((5,), value), 12)
    exact(torch.histogram, torch.full((5,), 3.0), 4)


def test_histc_where_its_arithmetic_would_overflow():
    x = torch.tensor([-3e38, -1e38, 1e38, 1.1e38, 3e38])
    assert torch.histc(x.to(DEVICE), 4).tolist() == [1, 1, 2, 1]
    x = torch.tensor([5, 705, 995], dtype=torch.float16)
    assert torch.histc(x.to(DEVICE), 100, 0, 1000).cpu().nonzero().tolist() == [[0], [70], [99]]


def test_counts_are_not_limited_by_the_dtype():
    assert torch.histc(torch.ones(20_480, dtype=torch.bfloat16, device=DEVICE), 1).item() == 20_480


def test_histogram():
    x, weight = torch.randn(40, 50), torch.rand(40, 50)
    close(torch.histogram, x, 9)
    close(torch.histogram, x.t(), 8, range=(-1, 1), weight=weight.t(), density=True)
    edges = torch.tensor([-math.inf, -1, 0, 0, 0.5, 2])
    exact(torch.histogram, special_values(), edges)


def test_histogramdd():
    x, weight = torch.randn(20, 30, 3), torch.rand(20, 30)
    close(torch.histogramdd, x, [2, 3, 4], weight=weight, density=True)
    exact(torch.histogramdd, x, [torch.tensor([-1.0, 0, 1])] * 3)


@each("fn", [torch.histc, torch.histogram])
def test_histograms_of_a_range_that_is_not_finite(fn):
    for bad in (math.nan, math.inf):
        fails(fn, torch.tensor([1, bad]), 3)
    fails(fn, torch.ones(2), 0)
    exact(fn, torch.tensor([0.0, 4]), 4)


def test_tally_reads_nothing_past_weights_that_fill_their_buffer(run_script):
    run_script(
        """
        import torch
        from torch_ext.testing import DEVICE

        for count in (2**22, 2**23):
            x, weight = torch.rand(count).to(DEVICE), torch.ones(count, device=DEVICE)
            assert torch.histogram(x, 100, weight=weight).hist.sum().item() == count
        """
    )
