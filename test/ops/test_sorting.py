import math

import pytest
import torch
from ops.common import HAS_NAMES, agrees, close, each, exact, fails

from torch_ext.testing import DEVICE
from torch_ext.testing.operands import layouts, special_values

KEY_DTYPES = [torch.bool, torch.int8, torch.int64, torch.float16, torch.float32, torch.float64]


def tied(*shape, dtype=torch.float32, distinct=50):
    """Many ties, both signs, and in floats both zeros."""
    return ((torch.rand(shape) - 0.5) * distinct).round().to(dtype)


def shuffled_specials(dtype, copies=3):
    values = special_values(dtype).repeat(copies)
    return values[torch.randperm(len(values))]


def stable_sort(x, dim=-1, descending=False):
    return torch.sort(x, dim=dim, descending=descending, stable=True)


def by_stable_sort(ours, from_sorted):
    """The CPU breaks these operators' ties arbitrarily, and we as a stable sort would."""
    return lambda x: tuple(from_sorted(x) if x.is_cpu else ours(x))


def top(k, dim=-1, largest=True):
    return by_stable_sort(
        lambda x: x.topk(k, dim, largest),
        lambda x: (part.narrow(dim, 0, k).contiguous() for part in stable_sort(x, dim, largest)),
    )


def kth(k, dim=-1):
    return by_stable_sort(
        lambda x: x.kthvalue(k, dim),
        lambda x: (part.select(dim, k - 1).contiguous() for part in stable_sort(x, dim)),
    )


@each("dtype", KEY_DTYPES, core=[torch.float32, torch.float64])
def test_sort_of_special_values(dtype):
    for descending in (False, True):
        exact(stable_sort, shuffled_specials(dtype), descending=descending)


@each("dtype", [torch.uint32, torch.uint64])
def test_unsigned_values_with_the_top_bit_set_are_the_largest(dtype):
    x = torch.tensor([-1, 3, -2, 0, 3]).to(dtype)
    exact(stable_sort, x)
    exact(torch.unique, x)
    exact(torch.isin, x, x[1:3].repeat(20))


@each("dtype", [torch.float32, torch.int64], core=[torch.float32])
def test_sort_is_stable_at_any_length(dtype, tuning):
    for shape in [(70, 17), (3, 1025), (1, 2048), (2, 4097), (1, 20_011)]:
        exact(stable_sort, tied(*shape, dtype=dtype), descending=shape[0] == 2)


def test_sort_of_short_rows(tuning):
    exact.over(stable_sort, [(tied(301, length, distinct=4),) for length in (1, 3, 8, 9)])


def test_sort_of_ordered_rows(tuning):
    rising = torch.arange(5000.0)
    exact(stable_sort, torch.stack([rising, -rising, rising * 0]))


def test_sort_in_every_layout():
    for x in layouts(tied(3, 20, 5)).values():
        exact(stable_sort, x, 1)


def test_sort_into_its_own_input():
    def sort_in_place(x, indices):
        return torch.sort(x, stable=True, out=(x, indices))

    exact(sort_in_place, tied(4, 50), torch.zeros(4, 50, dtype=torch.int64))


@each("dtype", [torch.float32, torch.int64], core=[torch.float32])
def test_topk_of_long_rows(dtype, tuning):
    x = tied(3, 12_007, dtype=dtype, distinct=5000)
    x[1, -1] = 9999
    x[2, 100:140] = -9999
    if dtype.is_floating_point:
        x[0, [5, 7000]] = math.nan
    for k, largest in [(1, True), (30, False), (30, True), (3000, True)]:
        exact(top(k, largest=largest), x)


def test_topk_skips_nan_when_looking_for_the_smallest():
    x = torch.rand(2**16, 2)
    x[::2] = math.nan
    exact(top(5, dim=0, largest=False), x)


@each("dtype", [torch.float32, torch.int64], core=[torch.float32])
def test_ranks_in_long_rows(dtype):
    x = tied(16, 4112, dtype=dtype)
    specials = shuffled_specials(dtype)
    x[3, : len(specials)] = specials
    for k in (1, 2000, 4112):
        exact(kth(k), x)
    for fn in (torch.median, torch.nanmedian):
        exact(fn, x, 1)


def test_ranks_across_rows(tuning):
    exact(kth(77, dim=0), tied(300, 224))
    exact(torch.median, torch.randn(300, 224).t())


@each("fn", [torch.median, torch.nanmedian])
def test_median_with_nan(fn):
    x = torch.tensor([[3, math.nan, 1, math.nan], [2, 2, 2, 2], [4, 1, 3, 2], [math.nan, 7, 5, 6]])
    exact(fn, x, 1)
    exact(fn, x, 0, keepdim=True)
    exact(fn, x)
    exact(fn, x[0, 1::2])
    exact(fn, x[:0])


def test_mode_is_the_last_of_the_smallest_most_frequent_value():
    x = torch.tensor([[5, 2, 5, 2, 9], [1, 2, 3, 4, 0], [7, 7, 7, 7, 7]])
    exact(torch.mode, x)
    exact(torch.mode, x > 2, 0, keepdim=True)
    exact(lambda x: x.mode().values, tied(3, 5000, dtype=torch.int64))


@each("fn", [torch.quantile, torch.nanquantile])
def test_quantiles(fn):
    x = torch.randn(3, 50)
    close.using(gradients=True)(fn, x.requires_grad_(), torch.tensor([0, 0.3, 1]), 1)
    for q in (-0.001, 1.001, math.nan):
        fails(fn, x.detach(), torch.tensor(q), interpolation="nearest")


def test_quantile_levels_without_storage():
    close(torch.func.grad(lambda q, x: x.quantile(q)), torch.tensor(0.3), torch.randn(50))


@pytest.mark.skipif(not HAS_NAMES, reason="This PyTorch has no named tensors")
@pytest.mark.filterwarnings("ignore:Named tensors")
def test_names():
    x = torch.randn(3, 5).refine_names("a", "b")
    exact(torch.kthvalue, x, 2, "b")
    exact(torch.median, x, "a", keepdim=True)
    exact(torch.nanmedian, x)
    exact(lambda x: x.mode("a").values, x)


def test_bad_arguments():
    x = torch.randn(3, 4)
    indices = torch.zeros(3, dtype=torch.int64)
    fails(torch.kthvalue, x, 5)
    fails(torch.kthvalue, x, 1, 2)
    fails(torch.topk, x, 5)
    fails(torch.median, x[:, :0], 1)
    fails(torch.mode, x[:, :0], 1)
    fails(lambda x, a, b: torch.median(x, 1, out=(a, b)), x, indices, indices.clone())
    fails(lambda x, a, b: torch.sort(x, out=(a, b)), x[:, 0], x[0, :1].expand(3), indices)
    for fn in (torch.sort, torch.median, torch.mode, lambda x: x.topk(1), lambda x: x.kthvalue(1)):
        fails(fn, x.to(torch.complex64))
        agrees(fn, torch.tensor(True))
    with pytest.raises(RuntimeError, match="expected the outputs on"):
        torch.mode(x.to(DEVICE), out=(torch.zeros(3), indices))


def test_rows_beyond_the_binding_range(run_script):
    run_script(
        """
        import torch
        from torch_ext.testing import assert_matches_cpu

        exact = assert_matches_cpu.using(exact=True, raises=False)
        x = torch.randint(9000, (2, 21_001), generator=torch.Generator().manual_seed(0))
        exact(torch.sort, x, stable=True)
        exact(torch.median, x.float().repeat(1, 2), 1)
        exact(torch.searchsorted, x.sort().values, x[:, :999].clone(), right=True)
        exact(torch.bincount, x[0] * 3)
        """,
        TORCH_EXT_MAX_RANGE=65536,
    )
