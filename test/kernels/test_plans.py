"""Every plan of the elementwise and reduction engines gives the same answers."""

import random

import pytest
import torch

from torch_ext import DEVICE_NAME, device, profile
from torch_ext._native import C
from torch_ext.testing import assert_matches_cpu

exact = assert_matches_cpu.using(exact=True, raises=False)

PLANS = {
    "lockstep": "class=software,packet_threshold=1,lockstep_threshold=1,lockstep_run=4",
    "gpu": "class=gpu,packet_threshold=1",
    "many passes": "class=gpu,packet_threshold=1,workgroup=32,max_run=2",
}


@pytest.fixture(params=PLANS)
def plan(request):
    C.tune(PLANS[request.param].split(","))
    yield
    C.tune([])


def strided(choose, shape, dtype):
    """Small whole numbers in a random memory order, with random gaps and a random offset."""
    order = choose.sample(range(len(shape)), len(shape))
    steps = [choose.choice([1, 1, 1, 2]) for _ in shape]
    starts = [choose.choice([0, 0, 1]) for _ in shape]
    whole = torch.randint(0, 9, [starts[d] + shape[d] * steps[d] for d in order]).to(dtype)
    view = whole.permute([order.index(d) for d in range(len(shape))])
    return view[tuple(slice(start, None, step) for start, step in zip(starts, steps, strict=True))]


def random_operands(seed, count):
    choose = random.Random(seed)
    shape = [choose.choice([1, 3, 16, 20, 67]) for _ in range(choose.randint(0, 2))]
    shape.insert(choose.randint(0, len(shape)), choose.choice([64, 131, 515]))
    dtype = choose.choice([torch.uint8, torch.int16, torch.float32, torch.int64])
    return choose, [strided(choose, shape, dtype) for _ in range(count)]


def seeds(count):
    return pytest.mark.parametrize(
        "seed", [pytest.param(s, marks=[pytest.mark.core] * (s < 4)) for s in range(count)]
    )


@seeds(14)
def test_elementwise(plan, seed):
    _, (a, b, out) = random_operands(seed, 3)
    exact(torch.add, a, b, out=out)
    exact(torch.ne, a, b[..., :1])
    exact(torch.flip, a, (0,))


@seeds(14)
def test_reductions(plan, seed):
    choose, (x,) = random_operands(seed, 1)
    dims = choose.sample(range(x.dim()), choose.randint(1, x.dim()))
    exact(torch.sum, x, dims)
    exact(torch.amax, x, dims[0])


@seeds(6)
def test_moments(plan, seed):
    choose, (x,) = random_operands(seed, 1)
    dim = choose.randrange(x.dim())
    assert_matches_cpu.using(in_float64=True)(torch.std_mean, x.float() + 1000, dim, correction=0)


@pytest.mark.core
def test_arguments_that_outgrow_the_push_constants():
    x = torch.randint(9, [2] * 14).float()
    exact(torch.add, x, x.permute(*range(13, -1, -1)))
    exact(torch.sum, x, list(range(0, 14, 2)))


def test_sizes_and_scalars_make_no_new_pipelines():
    def run(size):
        (torch.ones(size, device=DEVICE_NAME) * size + 0.5 * size).ne(size).sum()

    run(10)
    before = C.pipeline_count()
    for size in range(11, 30):
        run(size)
    assert C.pipeline_count() == before


def test_a_split_reduction_is_not_taken_for_more_work_than_it_is(tuning):
    x = torch.ones(2**22, device=DEVICE_NAME)
    with profile() as seen:
        total = x.sum()
    assert total.item() == 2**22
    assert sum(row.calls for row in seen.shaders) <= 4


def test_more_groups_than_one_grid_row_holds():
    C.tune(["workgroup=1", f"packet_threshold={2**30}"])
    try:
        exact(torch.neg, torch.arange(2 * 65_535 + 7))
    finally:
        C.tune([])


def test_past_2_to_the_31_elements():
    count = min(2**31 + 70_001, device.get_device_properties().max_allocation // 2**20 * 2**20)
    x = torch.ones(count, dtype=torch.uint8, device=DEVICE_NAME)
    x[-3:] += 4
    x.neg_()
    assert x[-4:].tolist() == [255, 251, 251, 251]
    assert x.sum().item() == 255 * count - 12
    assert x[2 :: (count - 3) // 2].tolist()[:2] == [255, 255]
    del x
    device.empty_cache()


@pytest.mark.parametrize("setting", ["workgroup=3", "tile=4", "workgroup=x", "workgroup"])
def test_a_bad_tuning_setting_is_refused(setting):
    with pytest.raises((ValueError, RuntimeError), match=r"workgroup|tile"):
        C.tune([setting])
