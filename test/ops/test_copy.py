"""copy_ between dtypes, layouts and sides, and the operators that only move elements."""

import itertools

import pytest
import torch
from ops.common import agrees, bit_patterns, each, exact, fails

from torch_ext.testing import DEVICE, OnCpu
from torch_ext.testing.operands import DTYPES, layouts, sample, special_values

FLOAT8S = [
    getattr(torch, f"float8_{name}")
    for name in ("e5m2", "e4m3fn", "e5m2fnuz", "e4m3fnuz", "e8m0fnu")
]
STORED = [*DTYPES, torch.uint16, torch.uint32, torch.uint64, torch.complex32, *FLOAT8S]
# One dtype of each element size.
CARRIERS = [torch.uint8, torch.float16, torch.float32, torch.int64, torch.complex128]

copy_ = torch.Tensor.copy_


def is_integer(dtype):
    return not (dtype.is_floating_point or dtype.is_complex or dtype == torch.bool)


def values_to_cast(source):
    if source == torch.bool:
        return special_values(source)
    values = bit_patterns(source, 2048)
    if source.itemsize <= 2 or source == torch.complex32:
        return values
    if is_integer(source):
        # Around every power of two, and around the ties of float32 and float64.
        near = [
            (1 << n) + (1 << max(n - m, 0)) + d
            for n in range(63)
            for m in (24, 53, 99)
            for d in (-1, 0, 1)
        ]
        return torch.cat([values, torch.tensor(near).to(source), (-torch.tensor(near)).to(source)])
    # Values in range of the narrow dtypes, subnormal in them, and on their ties.
    halves = bit_patterns(torch.float16)[::16].float()
    more = [sample(512, source, -scale, scale) for scale in (1e-39, 1e-5, 300, 7e4, 4e9, 1e19)]
    ties = [(halves * (1 + 2.0**-bits)).to(source) for bits in (3, 4, 8, 11)]
    return torch.cat([values, special_values(source), halves.to(source), *more, *ties])


@pytest.mark.filterwarnings("ignore:Casting complex", "ignore:ComplexHalf")
@each("source", STORED, core=[torch.float16, torch.float64])
def test_casts(source, unpacked):
    values = values_to_cast(source)
    for target in STORED:
        chosen = values
        if is_integer(target) and (source.is_floating_point or source.is_complex):
            # C++ leaves the others undefined, and the CPU's answers vary with its vector width.
            real, limits = values.to(torch.complex128).real, torch.iinfo(target)
            inside = (real > limits.min - 1.0) & (real < limits.max + 1.0)
            rows = values.view(torch.uint8).view(len(values), -1)
            chosen = rows[inside].view(source).flatten()
        exact(torch.Tensor.to, chosen, target, copy=True)


@each("dtype", STORED)
def test_every_bit_survives_a_strided_copy(dtype):
    values = bit_patterns(dtype, 512) if dtype != torch.bool else sample(512, dtype)
    exact(lambda x: x[1:512:2].clone().view(torch.uint8), values)


@each("sides", ["device", "upload", "download"], core=["upload", "download"])
@each("source", [torch.float32, torch.int16])
def test_copy_between_layouts(sides, source):
    targets = layouts(sample((3, 4, 5), seed=1))
    targets.pop("expanded")
    sources = [
        *layouts(sample((3, 4, 5), source)).values(),
        sample((4, 1), source),
        sample((), source),
    ]
    for to, values in itertools.product(targets.values(), sources):
        exact(
            copy_,
            OnCpu(to) if sides == "download" else to,
            OnCpu(values) if sides == "upload" else values,
        )


@each("dtype", CARRIERS, core=[torch.uint8])
def test_large_copies(dtype, tuning):
    for x in layouts(sample((67, 131), dtype)).values():
        exact(torch.clone, x, memory_format=torch.contiguous_format)
    exact(copy_, sample(8200, dtype)[3:-2], sample(8195, dtype, seed=1))
    exact(torch.flip, sample((64, 128), dtype), [1])


def test_large_casts(tuning):
    for source, target in itertools.pairwise([*CARRIERS, torch.bool]):
        exact(torch.Tensor.to, sample(4096 + 37, source), target)


def test_transfers_keep_the_memory_order():
    for x in layouts(sample((3, 4, 5))).values():
        exact(lambda x, device: x.to(device, copy=True), OnCpu(x), DEVICE)
        exact(lambda x: x.to("cpu", copy=True), x)
        exact(lambda x: x.to("cpu", torch.float64), x)


@pytest.mark.filterwarnings("ignore:Casting complex")
@each("dtype", [torch.complex64, torch.complex128], core=[torch.complex128])
def test_conjugate_and_negative_views(dtype):
    z = special_values(dtype)
    views = [z, z.conj(), z._neg_view(), z.conj()._neg_view()]
    for to, values in itertools.product(views, views):
        blank = to.detach().clone()
        torch._C._set_conj(blank, to.is_conj())
        torch._C._set_neg(blank, to.is_neg())
        # The CPU negates a complex zero as 0 - z.
        check = exact.using(signed_zeros=to.is_neg() == values.is_neg())
        check.over(copy_, [(blank, values), (OnCpu(blank), values), (blank, OnCpu(values))])
    exact(lambda z: (z.conj().imag.clone(), z.conj().resolve_conj(), z.conj()[9].item()), z)
    exact(lambda z: z.conj().to(torch.float32), z)
    exact(lambda z: z.copy_(z.conj()), z)
    exact(lambda z: z.conj().fill_(1 + 2j), z)
    exact(lambda x: x._neg_view().clone(), sample(5, torch.int32))


def test_bad_copies_leave_the_target_alone():
    x = sample((3, 4))
    fails(copy_, x, sample(5))
    fails(copy_, x, OnCpu(sample((2, 3, 4))))
    fails(copy_, x[:1].expand(3, 4), x.clone())
    fails(copy_, x.view(-1)[1:], x.view(-1)[:-1])
    exact(copy_, x, x)
    exact(copy_, x[:0], x[0])


@each("dtype", [torch.bool, torch.float32, torch.float64], core=[torch.float32])
def test_flip(dtype):
    for x in layouts(sample((3, 4, 5), dtype)).values():
        exact.over(torch.flip, [(x, dims) for dims in ([], [0], [-1], [0, 2], [0, 1, 2])])
    exact.over(torch.flip, [(sample((), dtype), [0]), (sample((0, 3), dtype), [1])])
    fails.over(torch.flip, [(x, [3]), (x, [0, 0])])


@pytest.mark.core
def test_cat():
    views = list(layouts(sample((3, 4, 5))).values())
    for dim in (0, 1, -1):
        exact(torch.cat, views, dim)
    exact(torch.cat, [sample(3, torch.int64), sample(0), sample(2, torch.float16)])
    exact(torch.cat, [sample(0), sample((2, 3))], 1)
    exact(torch.cat, [layouts(sample((2, 3, 4, 5)))["channels last"]] * 2, 1)
    exact(torch.cat, [sample(3), sample(2)], out=torch.ones(10)[::2])
    exact(torch.stack, [sample(3), sample(3, seed=1)], 1)
    fails.over(torch.cat, [([sample((2, 3)), sample((2, 4))],), ([sample(())],), ([sample(2)], 1)])
    x = sample(6)
    fails(torch.cat, [x[:3], x[3:]], out=x)
    agrees(torch.cat, [sample(3)], out=torch.ones(3, dtype=torch.int32))


def test_narrow_copy_into_a_strided_out():
    # The CPU's own kernel writes as if `out` were contiguous.
    def narrow_into(x, out):
        if x.is_cpu:
            return out.copy_(x[:, 1:3])
        return torch.narrow_copy(x, 1, 1, 2, out=out)

    exact(narrow_into, sample((3, 4)), sample((3, 4), seed=1)[:, ::2])
    exact(torch.narrow_copy, sample((3, 4)), -1, -3, 2, out=torch.empty(0))
    fails(torch.narrow_copy, sample(4), 0, 1, 2, out=torch.empty(0, dtype=torch.int32))
