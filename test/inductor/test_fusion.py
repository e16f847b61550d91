"""What becomes one shader, and whether it gives the CPU's values under every plan."""

import math

import pytest
import torch
import torch.nn.functional as F
from inductor.compiling import assert_compiled_matches, check, dispatches, moved

import torch_ext
from torch_ext.testing import DEVICE

pytestmark = pytest.mark.usefixtures("fresh_compiler")

SUMS = {"rtol": 1e-4, "atol": 1e-4}


@pytest.mark.core
def test_a_lookup_a_norm_and_a_softmax_each_fuse():
    def block(table, tokens, weight, mask):
        x = F.layer_norm(F.embedding(tokens.long(), table), [96], weight)
        return torch.softmax(x.t().masked_fill(mask, -math.inf), -1), x.argmax(-1)

    # Mesa 22.3 gets the range check of a widened index wrong, if it sees the widening.
    tokens = torch.randint(50, [40], dtype=torch.int8)
    args = torch.randn(50, 96), tokens, torch.randn(96), torch.rand(40) < 0.3
    compiled, code = check(block, *args, plans=["lockstep", "gpu"], **SUMS)
    assert "void compute()" in code
    names = dispatches(compiled, *args)
    assert len(names) == 2 and all(name.startswith("fused_") for name in names)


def test_only_a_softmax_takes_the_quick_exponential():
    x = torch.randn(6, 40) * 20
    x[0], x[1, 3], x[2, 5], x[3, :9] = -math.inf, math.nan, math.inf, -math.inf
    _, code = check(lambda x: (x.softmax(1), x.log_softmax(1)), x, **SUMS)
    assert "decay" in code and "reciprocal" in code
    _, code = check(lambda x: (x - x.amin(1, keepdim=True)).exp(), x[4:] / 4, rtol=4e-7, atol=0)
    assert "decay" not in code


def test_pointwise_chains_in_mixed_dtypes_and_layouts():
    def chain(x, across, half, counts):
        gelu = 0.5 * x * (1 + torch.tanh(0.7978845608 * (x + 0.044715 * x**3)))
        wrapped = (counts * 7).to(torch.int8) // -3 + (counts % 5 == 0)
        doubled = (x.double().exp() + across.exp()).log()
        return gelu * across, wrapped, doubled, (half * x).bfloat16(), half.view(torch.int16)

    # No packet divides these sizes, and the first operand starts within a word.
    x = torch.randn(37 * 52 + 1)[1:].view(37, 52)
    args = x, torch.randn(52, 37).t(), torch.randn(37, 52).half(), torch.randint(-99, 99, [52])
    check(chain, *args)


def test_special_values_survive():
    def chain(x):
        folded = x * 0.0, (x + 1e30) - 1e30, x - x, x + -x, x / x, x * (x > 1)
        return folded, x.relu(), x.isnan() | x.isinf(), x.amax(), x == 0

    x = torch.tensor([0.0, -0.0, 1.0, math.inf, -math.inf, math.nan, -3e38])
    check(chain, x, plans=["small"], rtol=0, atol=0)


def test_masks_guard_loads_and_divisions():
    def shifted(x, cos, divisors):
        first, second = x.chunk(2, -1)
        rotated = x * cos + torch.cat([-second, first], -1)
        return rotated, F.pad(x, [1, 3], value=7) * 2, F.pad(100 // divisors, [2, 2]) + 1

    check(shifted, torch.randn(3, 5, 64), torch.randn(5, 64), torch.randint(1, 9, [4, 12]))


def test_reductions_along_and_across_rows():
    def reductions(x, counts):
        along = x.sum(1), *x.max(1), x.var(1), (x > 3).any(1)
        across = x.mean(0), x.argmin(0), x.std(0), x / x.amax(0)
        return along, across, counts.sum(), counts.prod(0), x.t().argmax()

    x = torch.randn(72, 80).round(decimals=1)
    x[3, 5] = math.nan
    check(reductions, x, torch.randint(-3, 4, [9, 11], dtype=torch.int8), **SUMS)


def test_long_rows_run_in_stages():
    def normalise(x, running):
        variance, mean = torch.var_mean(x, 1, keepdim=True)
        shifted = (x - mean + running) * variance.rsqrt()
        running.lerp_(mean, 0.1)
        return shifted

    args = torch.randn(2, 70_001) + 100, torch.randn(2, 1)
    compiled, _ = check(normalise, *args, **SUMS)
    assert any("stage" in name for name in dispatches(compiled, *args))


def test_one_graph_serves_every_size():
    def function(x, bias):
        y = torch.log_softmax(x + bias, -1)
        return y * x.shape[0], y.sum(0), torch.cat([x, -x], 1).flip(1) + 1

    compiled = torch.compile(function, dynamic=True, fullgraph=True)
    assert_compiled_matches(compiled, function, torch.randn(5, 7), torch.randn(7), plans=["small"])
    with torch.compiler.set_stance("fail_on_recompile"):
        # The last is far beyond the loops that old Mesa allows an invocation.
        for rows, columns, plan in (12, 64, "gpu"), (2, 100_003, "small"):
            args = torch.randn(rows, columns), torch.randn(columns)
            assert_compiled_matches(compiled, function, *args, plans=[plan], **SUMS)


def test_scatters():
    def update(cache, places, rows, totals):
        cache[:, places] = rows.sin()
        return totals.index_add(0, places % 2, rows[0]), totals.scatter(1, places[None], 2.0)

    args = torch.zeros(2, 9, 16), torch.tensor([7, 0, 3]), torch.randn(2, 3, 16), torch.randn(2, 16)
    check(update, *args, plans=["lockstep", "gpu"])


@pytest.mark.parametrize("bad", [4, -5, 2**32, -(2**63)])
def test_a_bad_index_is_a_fault_and_touches_nothing(bad):
    @torch.compile
    def move(table, source, target):
        table[target] = table[source] + 1

    memory = torch.zeros(12, 8, device=DEVICE)
    good, wrong = moved((torch.tensor([1, -1]), torch.tensor([0, bad])), DEVICE)
    for source, target in (wrong, good), (good, wrong):
        with pytest.raises(IndexError, match=r"fused_.*index.*out of range"):
            move(memory[4:8], source, target)
            torch.accelerator.synchronize()
    assert not memory[:4].any() and not memory[8:].any() and not memory[6].any()


def test_division_by_zero_is_a_fault():
    counts = torch.arange(4, device=DEVICE)
    with pytest.raises(RuntimeError, match="ZeroDivisionError in fused_"):
        torch.compile(lambda x: 7 // x + 1)(counts).cpu()


def test_an_optimizer_step_is_one_shader_for_each_parameter():
    def optimizer_on(device):
        weights = [
            torch.linspace(-1, 1, size, device=device, requires_grad=True) for size in (7, 9)
        ]
        for weight in weights:
            weight.grad = weight.detach().cos()
        return weights, torch.optim.AdamW(weights, lr=0.1)

    (weights, optimizer), (expected, eager) = optimizer_on(DEVICE), optimizer_on("cpu")
    step = torch.compile(optimizer.step)
    for _ in range(2):
        step(), eager.step()
        torch.testing.assert_close(weights, expected, check_device=False)
    assert len(dispatches(step)) == 2


def test_random_numbers_follow_the_seed_and_differ_from_each_other():
    @torch.compile
    def draw(x):
        return F.dropout(x, 0.25), torch.rand_like(x), torch.randn_like(x), torch.randint_like(x, 5)

    x = torch.ones(40_000, device=DEVICE)
    torch.manual_seed(1)
    first, later = torch.stack(draw(x)).cpu(), torch.stack(draw(x)).cpu()
    torch.manual_seed(1)
    assert torch.equal(torch.stack(draw(x)).cpu(), first)
    spreads = torch.tensor([3**-0.5, 12**-0.5, 1, 2**0.5])
    torch.testing.assert_close(first.mean(1), torch.tensor([1, 0.5, 0, 2]), rtol=0, atol=0.03)
    torch.testing.assert_close(first.std(1), spreads, rtol=0, atol=0.03)
    series = torch.cat([first, later, first.roll(1, 1), first.roll(4, 1)])
    assert (series.corrcoef() - torch.eye(16)).abs().max() < 0.03


def test_scalars_on_the_cpu_travel_with_the_launch():
    def scale(step, x):
        before = x * step
        step += 1
        return (1 - 0.9**step) * x - before

    step, x = torch.tensor(2.0), torch.randn(10)
    compiled = torch.compile(scale, fullgraph=True)
    for before in 2.0, 3.0:
        expected = scale(torch.tensor(before), x)
        torch.testing.assert_close(compiled(step, x.to(DEVICE)).cpu(), expected)
    assert step == 4


def test_the_profiler_names_a_generated_kernel():
    compiled, x = torch.compile(lambda x: x.sin() + 1), torch.randn(8, device=DEVICE)
    compiled(x)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as host:
        compiled(x)
    assert "fused_add_sin_0" in {event.name for event in host.events()}
    with torch_ext.profile() as device:
        compiled(x)
    assert "fused_add_sin" in device.table()
