"""Gathers and scatters: large and awkward sizes, indices that repeat, and indices out of range."""

import pytest
import torch
import torch.nn.functional as F
from ops.common import close, each, exact, fails

from torch_ext._native import C
from torch_ext.testing import DEVICE, OnCpu
from torch_ext.testing.operands import layouts, sample, special_values

pytestmark = pytest.mark.filterwarnings("ignore:index_reduce.. is in beta")

NEVER = 2**40
WAYS = {
    "walk": (["ordered_columns=1"], False),
    "atomics": ([f"ordered_columns={NEVER}"], False),
    "sort": ([f"ordered_columns={NEVER}", "ordered_steps=1"], True),
}


@pytest.fixture
def way(request):
    """Forces one treatment of indices that repeat."""
    settings, deterministic = WAYS[request.param]
    C.tune(settings)
    torch._C._set_deterministic_algorithms(deterministic)
    yield
    torch._C._set_deterministic_algorithms(False)
    C.tune([])


def in_ways(*names):
    return pytest.mark.parametrize("way", names or list(WAYS), indirect=True)


def whole(shape, dtype):
    """Small whole numbers, whose sums are exact in any order."""
    parts = torch.randint(-3, 4, (2, *shape)).double()
    return torch.complex(*parts).to(dtype) if dtype.is_complex else parts[0].long().to(dtype)


@each("width", [1, 64, 1001], core=[1001])
def test_rows_of_any_width(width, tuning):
    table, rows = sample((300, width)), torch.randperm(300)[:150]
    exact(torch.index_select, table, 0, rows)
    exact(torch.index_copy, table, 0, rows, sample((150, width), seed=1))
    exact(torch.index_add, whole((300, width), torch.float32), 0, rows % 7, table[:150].round())


def test_rows_that_start_off_alignment():
    table, rows = sample((70, 130)), torch.randperm(70)[:66]
    exact(lambda x, i: x[:, :128][i], table, rows)
    exact(lambda x, i: x[:, :128].index_fill_(0, i, 5), table, rows)


@each("dtype", [torch.uint8, torch.float16, torch.float32, torch.complex128], core=[torch.float32])
def test_large_gathers(dtype, tuning):
    table = sample((515, 300), dtype)
    exact(torch.gather, table, 1, torch.randint(300, (515, 277)))
    exact(torch.index_select, table, 0, torch.randint(515, (600,)))


def test_layouts():
    places = torch.randperm(60)[:20] - 30
    for x in layouts(sample((3, 4, 5))).values():
        exact(torch.take, x, places)
        exact(lambda x, i: x[i % 3, :, i % 5 - 5], x, places)
        exact(torch.put, x, places, torch.ones(20), True)


@each("count", [4, 5, 9], core=[5])
def test_many_indices(count):
    x, indices = whole((2,) * count + (3,), torch.float32), torch.randint(-2, 2, (count, 40))
    exact(lambda x, i: x[tuple(i)], x, indices)
    exact(lambda x, i: x.index_put(tuple(i), x.new_ones(3), True), x, indices)
    indices[-1, 7] = 2
    fails(lambda x, i: x[tuple(i)], x, indices)


def test_indices_on_the_cpu():
    x, rows, mask = sample((4, 5)), torch.tensor([3, -4]), torch.tensor([True, False] * 2)
    for index in (rows, rows.int(), mask):
        exact(torch.Tensor.__getitem__, x, OnCpu(index))
        exact(lambda x, i: x.index_put((i,), x[0]), x, OnCpu(index))
    for name in INDEXED.keys() - {"index", "index_put"}:
        for table, index in ((x.to(DEVICE), rows), (x, rows.to(DEVICE))):
            with pytest.raises(RuntimeError, match="device"):
                INDEXED[name](table[:, :2], index)
    with pytest.raises(RuntimeError, match="device"):
        x[rows.to(DEVICE)]


@in_ways()
@each(
    "dtype",
    [torch.bool, torch.int8, torch.int64, torch.float32, torch.complex64, torch.complex128],
    core=[torch.int64, torch.float32],
)
def test_repeated_indices_all_count(dtype, way):
    updates = whole((5000, 3), dtype)
    if dtype == torch.int64:
        updates *= 2**31 + 12345
    exact(torch.scatter_add, whole((6, 3), dtype), 0, torch.randint(5, (5000, 3)), updates)


@each("rows", [1, 3, 20], core=[1])
@each("reduce", ["sum", "amin"], core=["sum"])
def test_many_updates_of_a_small_table(rows, reduce):
    index = torch.randint(8, (rows, 140_003 // rows))
    table, updates = whole((rows, 9), torch.float32), whole(index.shape, torch.float32)
    exact(torch.scatter_reduce, table, 1, index, updates, reduce, include_self=False)


@pytest.mark.core
@in_ways("walk", "atomics")
def test_one_element_takes_more_updates_than_a_loop_may(way):
    exact(torch.index_add, torch.zeros(2), 0, torch.ones(140_000).long(), torch.ones(140_000))


@each("rows", [4, 50_000])
@each("dtype", [torch.float16, torch.bfloat16])
def test_halves_accumulate_in_float32(dtype, rows):
    table, index = torch.zeros(rows, 8, dtype=dtype), torch.ones(4096, dtype=torch.int64)
    exact.using(in_float64=True)(torch.index_add, table, 0, index, table.new_ones(4096, 8))


@in_ways()
@each("reduce", ["amax", "amin"], core=["amax"])
def test_extremes_keep_special_values(reduce, way):
    values = special_values()
    values = values[values != 0]  # Either zero is a valid extreme of the two.
    pairs = torch.cartesian_prod(values, values)
    index = torch.arange(len(pairs)).repeat_interleave(2)
    table = torch.ones(len(pairs) + 1)
    exact(torch.scatter_reduce, table, 0, index, pairs.view(-1), reduce, include_self=False)


@in_ways()
@each("dtype", [torch.int32, torch.float32])
def test_products_and_means(dtype, way):
    index, signs = torch.randint(9, (3000,)), (torch.randint(2, (3000,)) * 2 - 1).to(dtype)
    for reduce in ("prod", "mean"):
        close(torch.index_reduce, whole((10,), dtype), 0, index, signs, reduce)


@in_ways("walk", "sort")
def test_deterministic_assignment_keeps_the_last(way):
    torch._C._set_deterministic_algorithms(True)
    exact(torch.scatter, torch.zeros(2, 7), 1, torch.randint(7, (2, 9000)), sample((2, 9000)))
    indices = (torch.randint(3, (50, 1)), torch.randint(4, (60,)))
    exact(torch.index_put, torch.zeros(3, 4, 2), indices, sample((50, 60, 2)))


@in_ways("walk", "sort")
def test_deterministic_sums_repeat(way):
    index, updates = torch.randint(5, (60_000,)).to(DEVICE), sample(60_000).to(DEVICE)
    first, *others = (updates.new_zeros(5).index_add(0, index, updates).cpu() for _ in range(4))
    assert all(torch.equal(first, other) for other in others)


# The operator that the error names, and a call on a matrix and a vector of two indices.
INDEXED = {
    "gather": lambda x, i: x.gather(0, i[None]),
    "scatter": lambda x, i: x.scatter_(0, i[None], 1),
    "scatter_add": lambda x, i: x.scatter_add_(0, i[None], x.new_ones(1, 2)),
    "scatter_reduce": lambda x, i: x.scatter_reduce_(0, i[None], x.new_ones(1, 2), "amax"),
    "index": lambda x, i: x[i],
    "index_put": lambda x, i: x.index_put_((i,), x.new_ones(2)),
    "index_select": lambda x, i: x.index_select(0, i),
    "index_add": lambda x, i: x.index_add_(0, i, x.new_ones(2, 2)),
    "index_copy": lambda x, i: x.index_copy_(0, i, x.new_ones(2, 2)),
    "index_fill": lambda x, i: x.index_fill_(0, i, 1),
    "index_reduce": lambda x, i: x.index_reduce_(0, i, x.new_ones(2, 2), "prod"),
    "take": lambda x, i: x[:, :1].take(i),
    "put": lambda x, i: x[:, :1].put_(i, x.new_ones(2)),
}


@each("name", list(INDEXED), core=["gather", "index_put"])
def test_an_index_out_of_range_raises_and_spares_memory(name):
    for bad in (4, -5, 2**32, -(2**63)):
        index = torch.tensor([bad, bad])
        with pytest.raises((IndexError, RuntimeError)) as on_cpu:
            INDEXED[name](torch.zeros(4, 2), index)
        memory, index = torch.zeros(24, 2, device=DEVICE), index.to(DEVICE)
        result = INDEXED[name](memory[10:14], index)
        with pytest.raises(on_cpu.type, match=f"^{name}: an index is out of range"):
            result.cpu()
        assert not memory.cpu().any()


@each("name", ["gather", "index_select", "scatter_add"])
def test_one_bad_index_among_many(name):
    x, index = torch.zeros(400, 400), torch.randint(400, (400, 400))
    index[-1, -1] = 2**40
    arguments = {"gather": [index], "index_select": [index[-1]], "scatter_add": [index, x]}[name]
    fails(getattr(torch, name), x, 0, *arguments)


def test_negative_indices_count_from_the_end_only_where_the_cpu_lets_them():
    for call in INDEXED.values():
        exact.using(raises=None)(call, sample((4, 2)), torch.tensor([-1, -4]))


def test_indices_into_nothing():
    index = torch.tensor([0, 0])
    for name in ("gather", "scatter", "index", "index_select", "take"):
        fails(INDEXED[name], torch.ones(0, 2), index)
    fails(torch.index_select, torch.ones(3, 0), 0, index + 3)
    fails(F.one_hot, index + 3, 3)
    fails(F.one_hot, index - 1, 3)


def test_only_results_of_unknown_size_wait():
    """A wait would raise the fault that is pending."""
    x, index = sample((4, 2)).to(DEVICE), torch.tensor([1, 2]).to(DEVICE)
    mask, value, source = x > 0, x[0, 0].clone(), torch.ones(8, device=DEVICE)
    x.take(index + 99)
    for call in INDEXED.values():
        call(x, index)
    x[mask] = 1
    x.masked_fill_(mask, value).index_fill_(0, index, value).nonzero_static(size=3)
    torch.ops.aten.masked_scatter_backward(x.masked_scatter(mask, source), mask, [8])
    F.one_hot(index, 3)
    with pytest.raises(IndexError, match="take"):
        x.cpu()


def test_tables_beyond_the_binding_range(run_script):
    run_script(
        """
        import torch
        from torch_ext.testing import assert_matches_cpu

        table, rows = torch.randint(9, (700, 100)).float(), torch.randperm(700)[:300]
        for call in (
            lambda x, i: x[i],
            lambda x, i: x.t().index_select(1, i),
            lambda x, i: x.take(i * 100),
            lambda x, i: x.index_add(0, i // 2 * 2, x[:300]),
            lambda x, i: x.put(i // 2 * 200, x[:3], True),
            lambda x, i: x.nonzero(),
            lambda x, i: x.masked_scatter(x > 0, x),
        ):
            assert_matches_cpu.using(exact=True, raises=False)(call, table, rows)
        """,
        TORCH_EXT_MAX_RANGE=65536,
    )


@pytest.mark.core
def test_gather_over_its_own_indices():
    table, index = torch.arange(20_000).flip(0), torch.randint(20_000, (500,))
    exact(lambda table, index: torch.gather(table, 0, index, out=index), table, index)
