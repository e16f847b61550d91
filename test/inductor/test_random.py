"""Random numbers in compiled code, and a backward pass that draws them again."""

import pytest
import torch
import torch.nn.functional as F
from torch.utils.checkpoint import checkpoint

from torch_ext.testing import DEVICE

pytestmark = pytest.mark.usefixtures("fresh_compiler")


def noisy(x):
    """Linear in x, so at ones the sums of each result and of its gradient are equal."""
    fixed = x.detach()
    return [
        F.dropout(x) * torch.randn_like(x),
        x * torch.randint(9, x.shape, device=x.device),
        x * torch.poisson(fixed),
        F.scaled_dot_product_attention(fixed, fixed, x, dropout_p=0.5),
    ]


def assert_the_backward_pass_repeats_the_draws(**options):
    def total(x):
        return checkpoint(lambda x: sum(noisy(x)), x, use_reentrant=False).sum()

    compiled = torch.compile(total, fullgraph=True, **options)
    x = torch.ones(1, 2, 8, 8, device=DEVICE, requires_grad=True)
    results = []
    for _ in range(4):
        y = compiled(x)
        torch.testing.assert_close(torch.autograd.grad(y, x)[0].sum(), y)
        results.append(y.item())
    assert len(set(results)) == 4
    return results


@pytest.mark.parametrize(
    "options", [{}, {"mode": "reduce-overhead"}, {"backend": "aot_eager"}], ids=str
)
def test_a_checkpoint_recomputes_the_same_numbers(options):
    assert_the_backward_pass_repeats_the_draws(**options)


def test_an_unfused_kernel_draws_what_a_shader_does(monkeypatch):
    from torch_ext.inductor import calls

    def results():
        torch.compiler.reset()
        torch.manual_seed(0)
        return torch.tensor(assert_the_backward_pass_repeats_the_draws())

    with torch.compiler.config.patch(force_disable_caches=True):
        expected = results()
        monkeypatch.setattr(calls, "_fused", calls._unfused)
        torch.testing.assert_close(results(), expected)


def test_integers_fill_any_range_evenly():
    ranges = [(0, 2), (-3, 4), (5, 2**40), (0, 2**63 - 1), (-(2**63), 2**63 - 1), (-(2**62), 2**62)]
    draw = torch.compile(
        lambda: [torch.randint(*ends, (20_000,), device=DEVICE) for ends in ranges]
    )
    for (low, high), drawn in zip(ranges, draw(), strict=True):
        numbers, bins = drawn.tolist(), min(high - low, 8)
        assert low <= min(numbers) and max(numbers) < high
        upper = torch.tensor([(x - low) * bins // (high - low) for x in numbers])
        lower = torch.tensor([(x - low) % bins for x in numbers])
        for places in (upper, lower):
            shares = places.bincount() * bins / len(numbers)
            torch.testing.assert_close(shares, torch.ones(bins), rtol=0, atol=0.1)
