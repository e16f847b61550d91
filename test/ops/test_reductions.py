import itertools
import math

import pytest
import torch
from ops.common import agrees, close, each, exact, fails, within

from torch_ext.testing import DEVICE
from torch_ext.testing.operands import COMPLEXES, DTYPES, FLOATS, layouts, sample, special_pairs

pytestmark = pytest.mark.filterwarnings("ignore:.*degrees of freedom", "ignore:An output with")

MOMENTS = [torch.std, torch.var, torch.std_mean, torch.var_mean]
FOLDS = [torch.sum, torch.mean, torch.prod, torch.amax, torch.amin, torch.all, torch.any]
DIMS = [None, 0, 1, -1, (0, 1), (0, 2), (2, 1, 0)]


def accurate(dtype=torch.float32):
    return within(4, dtype).using(in_float64=True)


@each("dtype", DTYPES, core=[torch.int8])
def test_folds_in_every_dtype(dtype):
    x = sample((5, 7), dtype, 0.5, 3)
    x[1, 2] = 0
    for fn in FOLDS:
        close.using(raises=None, in_float64=fn is torch.prod)(fn, x, 1)


@each("dtype", [torch.int64, torch.float16, torch.float32, torch.float64], core=[torch.float32])
def test_folds_of_special_values(dtype):
    pairs = torch.stack(torch.broadcast_tensors(*special_pairs(dtype)), -1)
    # Which of two equal zeros is the extreme one is not specified.
    exact.using(signed_zeros=False).over(lambda x, fn: fn(x, -1), [(pairs, fn) for fn in FOLDS[3:]])
    pairs = torch.stack(torch.broadcast_tensors(*special_pairs(dtype, subnormals=False)), -1)
    for fn in (torch.sum, torch.prod):
        (within(0, dtype) if dtype.is_floating_point else exact)(fn, pairs, -1)


@each("fn", [torch.sum, torch.std_mean], core=[torch.sum])
def test_dims_and_layouts(fn, tuning):
    for x, dim in itertools.product(layouts(sample((3, 4, 5), low=1)).values(), DIMS):
        accurate()(fn, x, dim, keepdim=dim == 1)


@pytest.mark.parametrize(
    ("shape", "dim"),
    [((300_007,), 0), ((3, 70_001), 1), ((70_001, 3), 0), ((1030, 68), 0), ((33, 8, 129), (0, 2))],
    ids=str,
)
@each("fn", [torch.std, torch.mean], core=[torch.std])
def test_long_reductions(fn, shape, dim, tuning):
    accurate()(fn, sample(shape, low=0, high=100), dim)


@pytest.mark.core
def test_every_element_counts_once(tuning):
    x = sample(1_000_003, torch.int32, -1e6, 1e6)
    exact(torch.sum, x[1:])
    exact(torch.sum, x > 0)
    for position in (0, 4095, 500_001, -1):
        marked = torch.zeros(len(x), dtype=torch.uint8)
        marked[position] = 1
        exact(lambda x: (x.any(), x.max()), marked)


@each("fn", [*FOLDS, *MOMENTS, torch.max, torch.min])
def test_empty_and_single_inputs(fn):
    for x in (sample(()), sample((1, 1)), sample((0, 3)), sample((2, 0))):
        agrees(fn, x)
        if fn not in (torch.max, torch.min):
            agrees.over(lambda x, dim: fn(x, dim=dim), [(x, 0), (x, -1), (x, 2)])
            agrees(fn, x, dim=())


@each("fn", [*FOLDS, *MOMENTS[:2]])
def test_out(fn):
    x, check = sample((3, 4), low=1), close.using(raises=None)
    dtype = fn(x, 0).dtype
    for out in (torch.ones(0), torch.ones(4), torch.ones(8)[::2], torch.ones(2, 5)):
        close(fn, x, 0, out=out.to(dtype))
    for other in (torch.float16, torch.int64, torch.uint8):
        check(fn, x, 0, out=torch.ones(4, dtype=other))
    fails(fn, x, (0, 0) if fn is not torch.prod else 2, out=torch.ones(4, dtype=dtype))


@each("fn", [torch.max, torch.min])
def test_extreme_of_all(fn):
    exact.over(fn, [(x,) for x in layouts(sample((3, 4, 5))).values()])
    for out in (torch.ones(()), torch.ones(3, dtype=torch.float64)):
        exact(fn, sample((3, 4)), out=out)
    fails(fn, sample(3), out=torch.ones(3, dtype=torch.int64))
    fails(fn, sample(3, torch.complex64), out=torch.ones(3, dtype=torch.complex64))


def test_result_dtypes():
    x = sample((3, 4))
    for fn, dtype in itertools.product(FOLDS[:3], [torch.bool, torch.int16, torch.float64]):
        close.using(raises=None)(fn, x, dtype=dtype)
    close(torch.mean, x.int(), dtype=torch.float32)
    close(torch.mean, torch.full((99,), 6e4, dtype=torch.float16))
    exact(torch.sum, torch.ones(3000, dtype=torch.float16))


@each("dtype", [*FLOATS, *COMPLEXES], core=[torch.float16])
def test_moments_in_every_dtype(dtype):
    x = sample((5, 300), dtype, 0, 100)
    for fn in MOMENTS:
        within(16 if dtype.itemsize > 4 else 4, dtype).using(in_float64=True)(fn, x, 1)


@each("fn", MOMENTS)
def test_corrections(fn):
    x = sample((6, 7), low=1)
    for correction in (None, 0, -3, 0.5, 7, 41.5, 42, 2**31 - 1, 2**31, -(2**31), 2**40, -(2**40)):
        accurate()(fn, x, correction=correction)
        accurate()(fn, x, 1, correction=correction, keepdim=True)
    for correction in (math.inf, -math.inf, math.nan):
        close(fn, x, correction=correction)
    close(fn, torch.ones(3), correction=3)
    for unbiased in (True, False):
        close(fn, x, unbiased=unbiased)
        close(fn, x, 0, unbiased=unbiased, keepdim=True)
    fails.over(fn, [(x.int(),), (x > 0,), (x, 2)])


@pytest.mark.core
def test_moments_are_stable(tuning):
    noise = sample(50_000, low=-1, high=1)
    for x in (noise + 1e6, noise * 1e30, noise * 1e-30, noise * 3e38, noise * 1e36 + 3e38):
        accurate()(torch.std, x)
    exact(torch.std_mean, torch.full((50_000,), 0.1))
    accurate()(torch.std, torch.cat([torch.tensor([1e4]), noise]))


def test_moments_of_special_values():
    for odd, position in itertools.product([math.inf, -math.inf, math.nan], [0, 4]):
        x = sample(5)
        x[position] = odd
        exact(torch.std, x)


def test_moments_give_the_same_bits_on_every_run(tuning):
    x = sample(300_007).to(DEVICE)
    assert len({x.std().item() for _ in range(5)}) == 1


@each("fn", [torch.sum, torch.mean, torch.amax, torch.amin, *MOMENTS])
def test_gradients(fn):
    close.using(gradients=True)(fn, sample((3, 4)), 1)


def test_counts_and_hashes_see_every_bit(tuning):
    x = sample((40, 256)).round()
    x[0, :4] = torch.tensor([math.nan, math.inf, -0.0, 1e-45])
    exact(torch.count_nonzero, x)
    exact(torch.nansum, x[:, 2:].masked_fill(x[:, 2:] < 1, math.nan), 0)
    exact(torch.hash_tensor, x, 1)


def test_partial_results_beyond_the_binding_range(run_script):
    run_script(
        """
        import torch
        from torch_ext.testing import assert_matches_cpu, operands

        x = operands.sample((3, 4000), torch.int32)
        for fn in (torch.max, torch.cumsum, torch.amin):
            assert_matches_cpu(fn, x, 0)
        """,
        TORCH_EXT_MAX_RANGE=4096,
    )
