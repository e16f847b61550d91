"""The full check's cases for whole programs: training, the runtime and the compiler."""

import copy
from collections.abc import Callable

import torch
from torch import nn
from torch.testing import assert_close

from torch_ext import DEVICE_NAME, device, host_view, to_memory
from torch_ext.check.engines import Cases, named


def losses_of(
    loss_of_step: Callable[[], torch.Tensor],
    optimizer: torch.optim.Optimizer,
    steps: int,
    half: torch.dtype | None = None,
) -> torch.Tensor:
    """Trains where the parameters are, under autocast if `half` is given."""
    place = optimizer.param_groups[0]["params"][0].device.type
    scaler = torch.GradScaler(place, init_scale=256, enabled=half == torch.float16)
    losses = []
    for _ in range(steps):
        with torch.autocast(place, half, enabled=half is not None):
            loss = loss_of_step()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        losses.append(loss.detach())
    return torch.stack(losses).cpu()


def _train(model: nn.Module, x: torch.Tensor, place: str, half: torch.dtype | None) -> torch.Tensor:
    model, x = copy.deepcopy(model).to(place), x.to(place)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.003, fused=True)
    return losses_of(lambda: nn.functional.mse_loss(model(x), x.flip(2)), optimizer, 4, half)


def _compare_training(half: torch.dtype | None, rtol: float) -> None:
    model = nn.TransformerEncoderLayer(64, 2, 128, dropout=0, batch_first=True)
    x = torch.randn(4, 24, 64)
    expected = _train(model, x, "cpu", half=None)
    assert_close(_train(model, x, DEVICE_NAME, half), expected, rtol=rtol, atol=0)


def transformer() -> None:
    _compare_training(half=None, rtol=1e-4)


def mixed_precision() -> None:
    _compare_training(half=torch.float16, rtol=3e-3)


def transfers() -> None:
    for size in (1, 4099, 40_000_003):
        sent = torch.empty(size, dtype=torch.uint8).random_()
        for source in (sent, sent.pin_memory()):
            received = source.to(DEVICE_NAME, non_blocking=True).to("cpu", non_blocking=True)
            device.synchronize()
            assert torch.equal(received, sent), f"{size} bytes changed on their way"


def dependent_launches() -> None:
    """Each reads what the last one wrote, into memory that the one before has just read."""
    x = torch.arange(65_537, device=DEVICE_NAME)
    for _ in range(300):
        x = x.flip(0) + 1
    assert_close(x.cpu(), torch.arange(65_537) + 300)


def streams() -> None:
    x = torch.zeros(1 << 20, device=DEVICE_NAME)
    first, second = device.current_stream(), device.Stream()
    for _ in range(20):
        second.wait_stream(first)
        with device.stream(second):
            x += 1
        first.wait_event(second.record_event())
        x *= 2
    assert_close(x.cpu(), torch.full(x.shape, 2.0**21 - 2), rtol=0, atol=0)


def host_memory() -> None:
    x = to_memory(torch.arange(5003.0), "host").neg_()
    assert_close(torch.as_tensor(host_view(x)), -torch.arange(5003.0))


def graph_replay() -> None:
    x = torch.ones(5003, device=DEVICE_NAME)
    graph = device.Graph()
    with device.graph(graph):
        x.copy_(x.flip(0) * 2)
    for _ in range(10):
        graph.replay()
    assert_close(x.cpu(), torch.full(x.shape, 1024.0))


def _gated(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return (x.sigmoid() * y).softmax(1) * 100 + y.mean(0)


def compiled() -> None:
    x, y = torch.randn(2, 131, 515)
    actual = torch.compile(_gated, fullgraph=True)(x.to(DEVICE_NAME), y.to(DEVICE_NAME))
    assert_close(actual.cpu(), _gated(x, y), rtol=1e-5, atol=1e-5)


CASES: dict[str, Cases] = {
    "training": named(transformer, mixed_precision),
    "runtime": named(transfers, dependent_launches, streams, host_memory, graph_replay),
    "compile": named(compiled),
}
