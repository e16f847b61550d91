"""Losses, embeddings, recurrent layers and distances. A step is the forward and backward pass."""

from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from case import Case
from torch import Tensor

Prepare = Callable[[Tensor], tuple[object, ...]]


def _step(function: Callable[..., Tensor]) -> Callable[..., object]:
    def run(first: Tensor, *others: object) -> object:
        first = first.detach().requires_grad_()
        result = function(first, *others)
        return torch.autograd.grad(result, first, result.detach())

    return run


def _tokens(high: int, shape: tuple[int, ...], like: Tensor) -> Tensor:
    """Skewed, as words are."""
    uniform = torch.rand(shape, generator=torch.Generator().manual_seed(0))
    return (uniform**3 * high).long().to(like.device)


def _labels(x: Tensor) -> tuple[object, ...]:
    return x, _tokens(len(x), (len(x),), x)


def _pixels(x: Tensor) -> tuple[object, ...]:
    images = x[: len(x) // 8 * 8].view(1, 8, -1, len(x))
    return images, _tokens(8, (1, *images.shape[2:]), x)


def _bags(x: Tensor) -> tuple[object, ...]:
    columns = min(len(x), 64)
    table = x.flatten()[: x.numel() // columns * columns].view(-1, columns)
    return table, _tokens(len(table), (len(x), 20), x)


def _speech(x: Tensor) -> tuple[object, ...]:
    frames, labels = len(x) // 4, len(x) // 32 + 1
    scores = x[:frames, None, :32].expand(-1, 32, -1).log_softmax(2)
    return scores, _tokens(scores.size(2) - 1, (32, labels), x) + 1, [frames] * 32, [labels] * 32


def _sequence(layer: Callable[[int, int], torch.nn.Module]) -> Prepare:
    def prepare(x: Tensor) -> tuple[object, ...]:
        width = len(x) // 4
        steps = x[:, :width].reshape(4, -1, width)[:, :64].repeat(4, 1, 1)
        return steps, layer(width, width).to(x.device)

    return prepare


def cases() -> Iterator[Case]:
    yield Case("nll_loss step", _step(F.nll_loss), prepare=_labels)
    yield Case("nll_loss2d step", _step(F.nll_loss), prepare=_pixels)
    yield Case("cross_entropy step", _step(F.cross_entropy), prepare=_labels)
    yield Case("mse_loss step", _step(F.mse_loss), inputs=2)
    yield Case(
        "binary_cross_entropy step",
        _step(F.binary_cross_entropy),
        prepare=lambda x: (x - 0.5, (x > 1).float()),
    )
    yield Case("ctc_loss step", _step(F.ctc_loss), prepare=_speech)
    lookup = _step(lambda table, tokens: F.embedding(tokens, table))
    for dtype in (torch.float32, torch.bfloat16):
        wide = dtype == torch.float32  # The CPU rounds a bfloat16 sum after every addition.
        yield Case("embedding step", lookup, dtype=dtype, prepare=_labels, one_answer=wide)
    yield Case("embedding_bag", lambda table, bags: F.embedding_bag(bags, table), prepare=_bags)
    yield Case(
        "embedding_bag step", _step(lambda table, bags: F.embedding_bag(bags, table)), prepare=_bags
    )
    yield Case("dropout step", _step(F.dropout))
    for layer in (torch.nn.LSTM, torch.nn.GRU):
        run = _step(lambda steps, module: module(steps)[0])
        yield Case(f"{layer.__name__} step", run, prepare=_sequence(layer))
    yield Case(
        "cdist(p=1) step", _step(torch.cdist), prepare=lambda x: (x[:256, :64], x[:, -64:], 1.0)
    )
    yield Case("pdist", torch.pdist, prepare=lambda x: (x[:, :32].contiguous(),))
