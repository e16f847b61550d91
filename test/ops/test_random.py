"""The generator's stream: which numbers an element gets. test_distributions.py has their laws."""

import pytest
import torch
from ops.common import close, each, exact, fails
from torch.utils.checkpoint import CheckpointFunction

import torch_ext
from torch_ext._native import C
from torch_ext.testing import DEVICE, operands

MODULE = torch.get_device_module(DEVICE)


def empty(*sizes, dtype=torch.float32):
    return torch.empty(sizes, dtype=dtype, device=DEVICE)


def philox(seed, offset, block):
    key, counter = divmod(seed, 2**32)[::-1], [offset % 2**32, offset >> 32, block, 0]
    for _ in range(10):
        high0, low0 = divmod(0xD2511F53 * counter[0], 2**32)
        high1, low1 = divmod(0xCD9E8D57 * counter[2], 2**32)
        counter = [high1 ^ counter[1] ^ key[0], low1, high0 ^ counter[3] ^ key[1], low0]
        key = ((key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32)
    return counter


@pytest.mark.core
def test_the_bits_are_philox():
    assert philox(0, 0, 0) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]  # As published.
    seed, offset = 0xFEDCBA9876543210, 2**40 + 8
    generator = torch.Generator(DEVICE).manual_seed(seed)
    generator.set_offset(offset)
    # One way of running the core splits so long a launch.
    bits = empty(100_002, dtype=torch.int64).random_(-(2**63), None, generator=generator)
    blocks = bits.cpu().view(torch.uint32).view(-1, 4)[::1000]
    assert blocks.tolist() == [philox(seed, offset, k) for k in range(0, 50_001, 1000)]
    assert generator.get_offset() == offset + 4


def test_a_state_holds_the_seed_and_the_position():
    def draw(generator):
        return torch.randn(9, device=DEVICE, generator=generator).tolist()

    generator = torch.Generator(DEVICE).manual_seed(3)
    first = draw(generator)
    state, twin = generator.get_state(), generator.clone_state()
    second = draw(generator)
    assert state.view(torch.int64).tolist() == [3, 4]
    assert first != second == draw(twin) == draw(torch.Generator(DEVICE).set_state(state))
    torch.manual_seed(3)
    assert draw(None) == first != draw(generator.manual_seed(3 + 2**32))
    with pytest.raises(RuntimeError, match="16 bytes"):
        generator.set_state(state[:8])
    with pytest.raises(RuntimeError, match="device type for generator"):
        draw(torch.Generator())


def test_the_states_of_all_devices():
    MODULE.seed_all()
    states, first = MODULE.get_rng_state_all(), MODULE.initial_seed()
    MODULE.seed()
    assert 0 != first != MODULE.initial_seed()
    MODULE.set_rng_state_all(states)
    assert MODULE.initial_seed() == first


def test_fork_rng_and_checkpointing_replay_the_stream():
    with torch.random.fork_rng(devices=[0], device_type=DEVICE):
        inside = torch.rand(5, device=DEVICE).tolist()
    assert torch.rand(5, device=DEVICE).tolist() == inside

    x = torch.ones(64, device=DEVICE, requires_grad=True)
    y = CheckpointFunction.apply(torch.dropout, True, x, 0.5, True)
    y.sum().backward()
    assert x.grad.tolist() == y.tolist()


FILLS = {
    "uniform": lambda x: x.uniform_(),
    "normal": lambda x: x.normal_(),
    "random": lambda x: x.random_(1000),
    "dropout": lambda x: torch.native_dropout(x.fill_(1), 0.5, True)[0],
    "poisson": lambda x: torch.poisson(x.fill_(20)),
}


@each("name", FILLS, core=["normal"])
def test_numbers_depend_on_the_place_alone(name):
    def draw(x):
        torch.manual_seed(1)
        return FILLS[name](x).cpu().flatten()

    expected = draw(empty(67 * 301))
    for x in (empty(67, 301), empty(301, 67).t(), empty(67, 604)[:, 1:-1:2]):
        assert torch.equal(draw(x), expected)
    assert torch.equal(draw(empty(10)), expected[:10])
    try:
        C.tune(["class=gpu", f"packet_threshold={2**30}"])
        assert torch.equal(draw(empty(67, 301)), expected)
    finally:
        C.tune([])


@each("dtype", (torch.float16, torch.float32, torch.float64), core=[torch.float32])
def test_dropout_scales_what_it_keeps(dtype):
    x = operands.sample((70, 90), dtype).t()
    x[:, 0] = torch.nan
    on_device = x.to(DEVICE).requires_grad_()
    y, kept = torch.native_dropout(on_device, 0.25, True)
    y.backward(on_device.detach())
    assert kept.cpu().float().mean().item() == pytest.approx(0.75, abs=0.02)
    expected = x * kept.cpu() * (4 / 3)
    torch.testing.assert_close(y.detach().cpu(), expected, equal_nan=True, check_stride=True)
    torch.testing.assert_close(on_device.grad.cpu(), expected, equal_nan=True)
    for p, train in ((0, True), (1, True), (0.5, False)):
        exact(torch.native_dropout, x[:9], p, train)


def test_functional_dropout_is_one_launch_and_saves_a_byte_for_each_element():
    x = empty(64, 128).requires_grad_()
    with torch_ext.profile() as profile:
        y = torch.nn.functional.dropout(x)
    assert [shader.calls for shader in profile.shaders] == [1]
    assert y.grad_fn._saved_result1.dtype == torch.bool


def test_rrelu_records_its_slopes():
    x = operands.sample((40, 50)).t()
    on_device = x.to(DEVICE).requires_grad_()
    y = torch.rrelu(on_device, 0.1, 0.3, training=True)
    y.sum().backward()
    slopes = on_device.grad.cpu()
    assert torch.equal(y.detach().cpu(), x * slopes)
    assert (slopes[x > 0] == 1).all()
    assert slopes[x <= 0].aminmax() == pytest.approx((0.1, 0.3), abs=0.005)
    close.using(gradients=True)(torch.rrelu, x, 0.1, 0.3)


@pytest.mark.core
@pytest.mark.parametrize(
    ("call", "values"),
    [
        (torch.bernoulli, [0.5, 1.5]),
        (torch.bernoulli, [0.5, torch.nan]),
        (torch.poisson, [1, -1]),
        (lambda std: torch.normal(0.0, std), [1, -1]),
        (lambda x: x.multinomial(1), [1, -1]),
        (lambda x: x.multinomial(1), [[1, 1], [0, 0]]),
        (lambda x: x.multinomial(2), [1, torch.inf]),
        (lambda x: x.multinomial(3, True), [1, torch.nan]),
        (lambda x: x.multinomial(3, True), [[1, 1], [0, 0]]),
    ],
)
def test_a_bad_parameter_raises_by_the_next_wait(call, values):
    values = torch.tensor(values, dtype=torch.float32)
    with pytest.raises(RuntimeError):
        call(values)
    with pytest.raises(RuntimeError, match="outside the values"):
        call(values.to(DEVICE)).cpu()
    assert empty(2).bernoulli_(1).tolist() == [1, 1]


CALLS = {
    "uniform": lambda x: x.uniform_(),
    "normal": lambda x: x.normal_(),
    "normal of std": lambda x: torch.normal(1.0, x),
    "normal of both": lambda x: torch.normal(x, x),
    "cauchy": lambda x: x.cauchy_(),
    "exponential": lambda x: x.exponential_(),
    "geometric": lambda x: x.geometric_(0.5),
    "random": lambda x: x.random_(),
    "full range": lambda x: x.random_(-(2**63), None),
    "bernoulli": torch.bernoulli,
    "poisson": torch.poisson,
    "binomial": lambda x: torch.binomial(x, x),
    "gamma": torch._standard_gamma,
    "dirichlet": torch._sample_dirichlet,
    "multinomial": lambda x: x.multinomial(1),
    "randperm": lambda x: torch.randperm(3, dtype=x.dtype, device=x.device),
    "rrelu": lambda x: torch.rrelu(x, training=True),
    "dropout": lambda x: torch.native_dropout(x, 0.5, True)[0],
}


@each("name", CALLS)
def test_layouts_and_refusals_are_the_cpus(name):
    def outcome(x):
        try:
            result = CALLS[name](x.t())
        except (RuntimeError, ValueError, TypeError) as error:
            return type(error)
        return result.dtype, result.shape, result.stride()

    for dtype in (torch.bool, torch.int32, torch.float16, torch.float32, torch.complex64):
        x = torch.ones(2, 3, dtype=dtype)
        assert outcome(x.to(DEVICE)) == outcome(x), dtype


def test_an_output_that_repeats_elements_is_refused():
    fails(lambda x: x.expand(4, 3).normal_(), torch.ones(1, 3))
