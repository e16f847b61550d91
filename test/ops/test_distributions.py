"""Each distribution against its law. The bounds fail a true sampler for one seed in 10,000."""

import math

import pytest
import torch
from ops.common import close, each
from torch import distributions as laws

from torch_ext.testing import DEVICE

COUNT = 2**17
FULL = (torch.float32, torch.float64)


def filled(value, dtype=torch.float32):
    return torch.full((COUNT,), value, dtype=dtype, device=DEVICE)


def assert_follows(samples, cdf, step=0):
    """Kolmogorov's test, and no correlation between neighbours. Counts have a `step` of 1."""
    samples = samples.cpu().double().flatten()
    values, counts = samples.unique(return_counts=True)
    seen = counts.cumsum(0)
    bound = 2.3 / math.sqrt(len(samples))
    assert (seen / len(samples) - cdf(values)).abs().max() < bound
    assert ((seen - counts) / len(samples) - cdf(values - step)).abs().max() < bound
    # The test above is blind to rare outliers.
    assert cdf(values[0]) > 1e-5 / len(samples) < 1 - cdf(values[-1] - step)
    ranks = cdf(samples)
    for lag in (1, 2, 4):
        assert torch.corrcoef(torch.stack([ranks[lag:], ranks[:-lag]]))[0, 1].abs() < 2 * bound


def assert_frequencies(outcomes, probabilities):
    """Pearson's test, with Wilson and Hilferty's approximation of its quantile."""
    counts = outcomes.cpu().flatten().bincount(minlength=len(probabilities))
    expected = probabilities.double() / probabilities.sum() * outcomes.numel()
    assert not counts[expected == 0].any()
    terms = ((counts - expected) ** 2 / expected)[expected > 0]
    spread = 2 / (9 * (len(terms) - 1))
    assert terms.sum() < (len(terms) - 1) * (1 - spread + 3.8 * math.sqrt(spread)) ** 3


def normal_cdf(mean, deviation):
    return lambda x: torch.special.ndtr((x - mean) / deviation)


FILLS = {
    "uniform_": ((-2, 5), lambda x: (x + 2) / 7),
    "normal_": ((3, 2), normal_cdf(3, 2)),
    "log_normal_": ((1, 0.5), lambda x: normal_cdf(1, 0.5)(x.log())),
    "exponential_": ((4,), lambda x: -(-4 * x).expm1()),
    "cauchy_": ((1, 3), lambda x: ((x - 1) / 3).atan() / math.pi + 0.5),
}


@each("dtype", FULL, core=[torch.float32])
@each("name", FILLS)
def test_continuous_fills(name, dtype):
    parameters, cdf = FILLS[name]
    samples = getattr(filled(0, dtype), name)(*parameters).cpu()
    assert_follows(samples, cdf)
    assert len(samples.unique()) > (COUNT - 1 if dtype == torch.float64 else 0.99 * COUNT)


def test_normal_of_tensors_and_of_complex_numbers():
    mean, std = torch.arange(512.0)[:, None], torch.linspace(1, 9, 256)
    samples = torch.normal(mean.to(DEVICE), std.to(DEVICE)).cpu()
    assert_follows((samples - mean) / std, normal_cdf(0, 1))
    parts = torch.view_as_real(torch.randn(COUNT, dtype=torch.complex64, device=DEVICE))
    assert_follows(parts, normal_cdf(0, math.sqrt(0.5)))


@each("dtype", (torch.float16, torch.bfloat16))
def test_rounding_keeps_a_half_inside_its_range(dtype):
    samples = filled(0, dtype).uniform_(1, 2).cpu()
    assert (samples.min(), samples.max()) == (1, 2 - torch.finfo(dtype).eps)
    assert samples.float().mean().item() == pytest.approx(1.5, abs=0.008)


@pytest.mark.parametrize(
    ("dtype", "arguments", "first", "last"),
    [
        pytest.param(torch.int64, (-3, 10), -3, 9, marks=pytest.mark.core),
        (torch.int64, (3 * 2**61,), 0, 3 * 2**61 - 1),
        (torch.int64, (-(2**63), None), -(2**63), 2**63 - 1),
        (torch.int64, (), 0, 2**63 - 1),
        (torch.int8, (-100, None), -100, 127),
        (torch.uint32, (2**32,), 0, 2**32 - 1),
        (torch.bool, (), 0, 1),
        (torch.float16, (), 0, 2048),
    ],
)
def test_integers(dtype, arguments, first, last):
    samples = filled(0, dtype).random_(*arguments).cpu().long()
    assert_follows(samples, lambda x: (x - float(first) + 1) / float(last - first + 1), step=1)
    if last - first < 5000:
        assert (samples.min(), samples.max()) == (first, last)
    else:
        assert_frequencies(samples % 48, torch.ones(48))


@pytest.mark.parametrize(("p", "dtype"), [(0.9, torch.float32), (0.01, torch.int32), (1e-9, int)])
def test_geometric(p, dtype):
    samples = filled(0, dtype).geometric_(p).cpu()
    assert_follows(samples, lambda k: -(k * math.log1p(-p)).expm1(), step=1)
    assert (samples % 2).float().mean().item() == pytest.approx(1 / (2 - p), abs=0.006)


@pytest.mark.core
def test_bernoulli():
    assert_frequencies(filled(0, torch.bool).bernoulli_(0.3).long(), torch.tensor([0.7, 0.3]))
    p = torch.tensor([0, 0.01, 0.6, 1])
    heads = torch.bernoulli(p.to(DEVICE).expand(COUNT, 4)).cpu().long()
    for column, chance in zip(heads.t(), p.tolist(), strict=True):
        assert column.float().mean().item() == pytest.approx(
            chance, abs=4 * (chance * (1 - chance) / COUNT) ** 0.5
        )


@each("dtype", FULL, core=[torch.float32])
def test_poisson(dtype):
    for mean in (0.05, 3, 9.99, 10, 37.5, 1e3):
        law = laws.Poisson(torch.tensor(mean, dtype=torch.float64))
        table = torch.cat([torch.zeros(1), law.log_prob(torch.arange(2000)).exp().cumsum(0)])
        samples = torch.poisson(filled(mean, dtype))
        assert_follows(samples, lambda k, table=table: table[k.long() + 1], step=1)
    for mean in (1e6, 1e9):
        assert_follows(
            torch.poisson(filled(mean, dtype)), normal_cdf(mean - 0.5, mean**0.5), step=1
        )
    assert not torch.poisson(filled(0, dtype)).any()


@each("dtype", FULL)
def test_binomial(dtype):
    for n, p in ((1, 0.5), (19, 0.5), (20, 0.5), (100, 0.97), (300, 0.6), (1e7, 5e-7), (1e7, 1e-5)):
        law = laws.Binomial(n, torch.tensor(p, dtype=torch.float64))
        masses = law.log_prob(torch.arange(min(n, 400) + 1, dtype=torch.float64)).exp()
        table = torch.cat([torch.zeros(1), (masses / masses.sum()).cumsum(0)])
        samples = torch.binomial(filled(n, dtype), filled(p, dtype))
        assert_follows(samples, lambda k, table=table: table[k.long() + 1], step=1)
    samples = torch.binomial(filled(1e7, dtype), filled(0.25, dtype))
    assert_follows(samples, normal_cdf(2.5e6 - 0.5, math.sqrt(1.875e6)), step=1)
    edges = torch.tensor([[0, 5, 5, 5], [0.5, 0, 1, torch.nan]], dtype=dtype)
    close(torch.binomial, *edges)


@each("dtype", FULL, core=[torch.float32])
def test_gamma(dtype):
    for shape in (0.2, 0.999, 1, 4.5, 300):
        samples = torch._standard_gamma(filled(shape, dtype))
        assert_follows(samples, torch.tensor(shape, dtype=torch.float64).igamma)
    assert_follows(torch._standard_gamma(filled(1e8, dtype)), normal_cdf(1e8, 1e4))
    assert torch._standard_gamma(filled(1e-4, dtype)).min() == torch.finfo(dtype).tiny


def test_dirichlet():
    def draw(*concentration):
        return torch._sample_dirichlet(torch.tensor(concentration).to(DEVICE).expand(COUNT, -1))

    samples = draw(1.0, 0.5, 2.5).cpu()
    torch.testing.assert_close(samples.sum(1), torch.ones(COUNT))
    assert_follows(samples[:, 0], lambda x: 1 - (1 - x) ** 3)
    # Nearly all of these gamma variates underflow, and the weight goes to one corner.
    corners = draw(1e-4, 3e-4).cpu()
    assert ((corners > 0) & (corners < 1)).all()
    assert_frequencies(corners.argmax(1), torch.tensor([1, 3]))


@each("dtype", FULL, core=[torch.float32])
def test_the_gradients_of_gamma_and_beta_variates(dtype):
    shapes = torch.logspace(-1.5, 4, 4000, dtype=dtype)
    others = shapes[torch.randperm(len(shapes))]
    # The alternating series lose three digits in float32, and up to all of them on the CPU.
    check = close.using(rtol=2e-4 if dtype == torch.float32 else 1e-8, atol=1e-9, in_float64=True)
    check(torch._standard_gamma_grad, shapes, torch._standard_gamma(shapes))
    x = laws.Beta(shapes, others).sample().clamp(1e-20, 1 - 1e-6)
    check(torch._dirichlet_grad, x, shapes, shapes + others)


@pytest.mark.core
@each("n", (0, 1, 2, 255, 256, 257, 100_003))
def test_randperm_permutes(n):
    assert torch.equal(torch.randperm(n, device=DEVICE).cpu().sort().values, torch.arange(n))


def test_randperm_favours_no_order():
    def draws(n, count):
        return torch.stack([torch.randperm(n, device=DEVICE) for _ in range(count)]).cpu()

    kinds = draws(4, 1200).unique(dim=0, return_inverse=True)[1]
    assert_frequencies(kinds, torch.ones(24))
    # This size fills the network's table, where a plain Feistel network gives only even orders.
    full = draws(256, 200)
    assert_frequencies((full[:, :, None] > full[:, None]).triu().sum((1, 2)) % 2, torch.ones(2))
    large = draws(COUNT, 1)[0]
    for first, second in ((large[::2], large[1::2]), (large, torch.arange(COUNT))):
        assert_frequencies(first % 32 * 32 + second % 32, torch.ones(1024))
        assert_frequencies(first // 4096 * 32 + second // 4096, torch.ones(1024))


@each("dtype", (torch.float16, *FULL), core=[torch.float32])
def test_multinomial(dtype):
    weights = torch.tensor([0, 5, 1, 0, 0.25, 9, 0], dtype=dtype)
    rows = weights.to(DEVICE).expand(20_000, -1)
    assert_frequencies(rows[0].multinomial(COUNT, replacement=True), weights)
    assert_frequencies(rows.multinomial(1), weights)
    first, second = rows.multinomial(2).cpu().t()
    p = weights.double() / weights.sum()
    pairs = (p[:, None] * p / (1 - p[:, None])).fill_diagonal_(0)
    assert_frequencies(first * len(p) + second, pairs.flatten())


def test_multinomial_keeps_small_weights_beside_large_sums():
    weights = torch.zeros(2, 2**18)
    weights[:, 0], weights[:, 1::2] = 1, 2.0**-26
    weights[1] *= 1e38
    drawn = weights.to(DEVICE).multinomial(COUNT, replacement=True).cpu()
    assert ((drawn == 0) | (drawn % 2 == 1)).all()
    for row in drawn:
        assert_frequencies(row % 2, torch.tensor([512, 1]))
