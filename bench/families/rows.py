"""Softmax and the normalisation layers, in the shapes that models give them."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from case import Case

aten = torch.ops.aten
Arguments = tuple[object, ...]
ALL = [True, True, True]


def _stack(matrix: torch.Tensor, *sample: int) -> torch.Tensor:
    """As many samples of this shape as the matrix holds."""
    size = torch.Size(sample).numel()
    return matrix.flatten()[: matrix.numel() // size * size].view(-1, *sample)


def _rows(length: int) -> Callable[..., Arguments]:
    return lambda matrix: (_stack(matrix, min(length, matrix.numel())),)


def _layer_norm(matrix: torch.Tensor) -> Arguments:
    x = _stack(matrix, 768)
    return x, [768], x[0], x[-1], 1e-5


def _layer_norm_backward(matrix: torch.Tensor, gradient: torch.Tensor) -> Arguments:
    x, shape, weight, bias, _ = arguments = _layer_norm(matrix)
    _, mean, rstd = aten.native_layer_norm(*arguments)
    return _stack(gradient, 768), x, shape, mean, rstd, weight, bias, ALL


def _images(matrix: torch.Tensor, layout: torch.memory_format) -> torch.Tensor:
    side = min(28, len(matrix) // 8)
    return _stack(matrix, 64, side, side).contiguous(memory_format=layout)


def _batch_norm(matrix: torch.Tensor, layout: torch.memory_format, training: bool) -> Arguments:
    return _images(matrix, layout), *_stack(matrix, 64)[:4].clone(), training, 0.1, 1e-5


def _batch_norm_backward(
    matrix: torch.Tensor, gradient: torch.Tensor, layout: torch.memory_format
) -> Arguments:
    statistics = _stack(matrix, 64)[:5].clone()
    return _images(gradient, layout), _images(matrix, layout), *statistics, True, 1e-5, ALL


def cases() -> Iterator[Case]:
    for length in (128, 197, 1024):
        yield Case(f"softmax of {length}", partial(torch.softmax, dim=1), prepare=_rows(length))
    yield Case("softmax of columns", partial(torch.softmax, dim=0))
    yield Case("log_softmax of 50257", partial(torch.log_softmax, dim=1), prepare=_rows(50257))
    backward = partial(aten._softmax_backward_data, dim=1, input_dtype=torch.float32)
    yield Case("softmax backward", backward, 2)
    for dtype in (torch.float32, torch.bfloat16):
        yield Case("layer_norm", aten.native_layer_norm, dtype=dtype, prepare=_layer_norm)
    yield Case(
        "layer_norm backward", aten.native_layer_norm_backward, 2, prepare=_layer_norm_backward
    )
    yield Case("rms_norm", lambda x: torch.rms_norm(x, x.shape[1:], x[0]))
    for name, layout in [("NCHW", torch.contiguous_format), ("NHWC", torch.channels_last)]:
        yield Case(
            f"group_norm {name}",
            partial(torch.group_norm, num_groups=8),
            prepare=lambda matrix, layout=layout: (_images(matrix, layout),),
        )
        for mode, training in [("training", True), ("inference", False)]:
            prepare = partial(_batch_norm, layout=layout, training=training)
            yield Case(f"batch_norm {mode} {name}", aten.native_batch_norm, prepare=prepare)
        prepare = partial(_batch_norm_backward, layout=layout)
        yield Case(
            f"batch_norm backward {name}", aten.native_batch_norm_backward, 2, prepare=prepare
        )
