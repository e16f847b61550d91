"""What every elementwise operator owes: its three forms, any layout and size, overlap, names."""

import random

import pytest
import torch
from ops.common import HAS_NAMES, agrees, close, each, exact, fails, in_place

from torch_ext.testing import DEVICE
from torch_ext.testing.operands import binary, layouts, sample, unary

UNARY = [
    getattr(torch, name)
    for name in ("floor", "ceil", "trunc", "round", "frac", "neg", "abs", "sqrt", "exp", "log")
]
BINARY = [getattr(torch, name) for name in ("add", "sub", "mul", "div", "pow", "ne", "lt")]


@pytest.mark.filterwarnings("ignore:An output with")
@each("fn", UNARY + BINARY, core=[torch.abs])
def test_three_forms(fn):
    for shape in [(), (0, 3), (3, 4)]:
        x = sample(shape, low=1, high=3)
        rest = [sample(shape, seed=1)] * (fn in BINARY)
        close(fn, x, *rest)
        close(in_place(fn), x, *rest)
        dtype = fn(x, *rest).dtype
        for out in (sample(0, dtype), sample((5, 5), dtype), layouts(x.to(dtype))["strided"]):
            close(fn, x, *rest, out=out)
    fails(in_place(fn), x[:1].expand(3, 4), *rest)


@each("fn", [*UNARY, *BINARY[:5], torch.rsub])
def test_gradients(fn):
    rest = [sample(4, low=0.5, high=2, seed=1)] * (fn not in UNARY)
    close.using(gradients=True)(fn, sample((3, 4), low=1, high=3), *rest)


def test_shapes_and_layouts():
    exact.over(torch.neg, unary())
    exact.over(torch.sub, binary())


@each("dtype", [torch.int8, torch.float16, torch.float32, torch.int64], core=[torch.float16])
def test_sizes_around_the_packet_threshold(dtype, tuning):
    for size in (4095, 4096, 4097, 8192 + 31):
        x, y, out = (sample(size + 3, dtype, seed=seed) for seed in range(3))
        exact(torch.sub, x[:size], y[:size], out=out[:size])
        exact(torch.sub, x[1:-2], y[:size], out=out[3:])
        exact(torch.gt, x[:size], y[:size])


@each("layout", layouts(sample((2, 2, 2))), core=["permuted"])
def test_large_layouts(layout, tuning):
    x = layouts(sample((5, 36, 67)))[layout]
    exact(torch.floor, x)
    exact(torch.sub, sample(x.shape, seed=1), x)


@pytest.mark.core
def test_rank_25():
    shape = [2] * 11 + [1] * 12 + [3, 2]
    order = random.Random(0).sample(range(25), 25)
    x = sample(shape, low=1).permute(order)
    y = sample(x.shape, seed=1)
    exact(torch.sub, x, y)
    exact(torch.flip, x, list(range(0, 25, 2)))
    close(torch.std, x, list(range(0, 25, 2)))
    close(torch.logspace, 0, 3, x.numel(), out=x)


@each("size", [6, 3000], core=[3000])
def test_overlapping_operands(size):
    x = sample((size, 4))
    flat = x.view(-1)
    exact(torch.Tensor.add_, x, x)
    exact(torch.mul, x, x, out=x)
    exact(torch.Tensor.add_, x[:, ::2], x[:, 1::2])
    fails(torch.Tensor.add_, flat[1:], flat[:-1])
    fails(torch.floor, flat[:-1], out=flat[1:])
    # ATen misses this overlap, and the CPU's answer depends on its order of work.
    # The device reads every input first.
    exact(lambda y: y[1:, ::2].add_(y[:-1, ::2].clone() if y.is_cpu else y[:-1, ::2]), x)


def random_view(rng, shape, dtype):
    order = rng.sample(range(len(shape)), len(shape))
    steps = [rng.choice([1, 1, 2]) for _ in shape]
    starts = [rng.choice([0, 0, 1]) for _ in shape]
    whole = [starts[d] + shape[d] * steps[d] for d in order]
    base = sample(whole, dtype, seed=rng.randrange(999))
    base = base.permute([order.index(d) for d in range(len(shape))])
    return base[tuple(slice(start, None, step) for start, step in zip(starts, steps, strict=True))]


@each("seed", range(4), core=[0])
def test_random_operands(seed, tuning):
    rng = random.Random(seed)
    dtypes = [torch.uint8, torch.int16, torch.int64, torch.float16, torch.float32, torch.float32]
    for _ in range(8):
        shape = [rng.choice([1, 2, 5, 16, 33]) for _ in range(rng.randrange(4))] + [
            rng.choice([3, 64])
        ]
        x = random_view(rng, shape, rng.choice(dtypes))
        y = random_view(rng, [rng.choice([1, n, n]) for n in shape], rng.choice(dtypes))
        fn = rng.choice([torch.add, torch.mul, torch.ne, torch.ge])
        agrees(rng.choice([fn, in_place(fn)]), x, y)
        dims = rng.sample(range(len(shape)), rng.randint(1, len(shape)))
        exact(torch.amax, x, dims, rng.random() < 0.5)


if HAS_NAMES:

    def named(*names, dtype=torch.float32):
        return sample((3, 4, 5)[-len(names) :], dtype, 1, 3).rename(*names)

    @pytest.mark.filterwarnings("ignore:Named tensors")
    class TestNames:
        @each("fn", UNARY + BINARY)
        def test_elementwise(self, fn):
            x, rest = named("N", "H", "W"), [named(None, "W")] * (fn in BINARY)
            close(fn, x, *rest)
            close.using(raises=fn in (torch.ne, torch.lt))(in_place(fn), x, *rest)
            close(fn, x, *rest, out=torch.empty(0))
            fails(fn, x, *rest, out=named("A", "B", "C"))

        @each("name", ["std", "var", "std_mean", "var_mean", "sum", "mean", "prod"], core=["std"])
        def test_reductions(self, name):
            fn, x = getattr(torch, name), named("N", "C", "H")
            close(fn, x)
            close(fn, x, dim="C")
            close(fn, x, dim=0, keepdim=True)
            fails(fn, x, dim="W")
            if name != "prod":
                close(fn, named("N", "C", "H", dtype=torch.float16), dim=["N", "H"])
            if "_" not in name:
                close(fn, x, dim="N", out=torch.ones(4, 5))

        def test_others(self):
            x = named("N", "C", "H")
            calls = [
                torch.clone,
                torch.max,
                torch.all,
                torch.zeros_like,
                torch.Tensor.half,
                torch.Tensor.zero_,
                lambda x: x.to("cpu", copy=True),
                lambda x: x.fill_(2),
                lambda x: x.pow(2),
                lambda x: x.pow(1),
                lambda x: x.pow(0),
                lambda x: 2**x,
                lambda x: x != 2,
                lambda x: x.amax(0),
                lambda x: x.any(0),
                lambda x: x.flip(0),
                lambda x: torch.cat([x, x], "C"),
                lambda x: x.masked_select(x > 2),
                lambda x: torch.where(x > 2, x, x),
                lambda x: x.masked_fill(x > 2, 0),
                lambda x: x.equal(x),
                lambda x: x.resize_(3, 4, 5),
                lambda x: x.resize_(2),
                lambda x: torch.ones(3, 4, 5, device=x.device).copy_(x),
                lambda x: x.align_to("H", "N", "C").contiguous(),
                lambda x: x.cfloat().abs(),
            ]
            for call in calls:
                close.using(raises=None)(call, x)
            exact(torch.ones, 2, 3, names=("N", "C"), device=DEVICE)
            fails(torch.add, x, named("H", "C"))
