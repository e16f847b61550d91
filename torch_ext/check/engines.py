"""The full check's cases for single operators. Their sizes reach each strategy of each engine."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from torch_ext import DEVICE_NAME, compile_shader
from torch_ext.testing import DEVICE, Matcher, assert_matches_cpu, operands

Cases = dict[str, Callable[[], None]]
FLOATS = (torch.float32, torch.float16, torch.bfloat16)

exact = assert_matches_cpu.using(exact=True, raises=False)


def close(dtype: torch.dtype, gradients: bool = True) -> Matcher:
    """For results near 1. The CPU's own error against float64 sets the scale for larger ones."""
    bound = torch.finfo(dtype).eps * (2 if dtype.itemsize == 2 else 64)
    return assert_matches_cpu.using(
        in_float64=True, cpu_errors=4, atol=bound, rtol=bound, gradients=gradients, raises=False
    )


def named(*checks: Callable[[], None]) -> Cases:
    return {check.__name__.replace("_", " "): check for check in checks}


def _each(dtypes: tuple[torch.dtype, ...], *checks: Callable[[torch.dtype], None]) -> Cases:
    return {
        f"{check.__name__.replace('_', ' ')} {str(dtype).removeprefix('torch.')}": partial(
            check, dtype
        )
        for check in checks
        for dtype in dtypes
    }


def _whole(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """Their sums are exact in any order."""
    return torch.randint(1, 9, shape).to(dtype)


def _normal(dtype: torch.dtype, *shape: int, scale: float = 1) -> torch.Tensor:
    return (torch.randn(shape) * scale).to(dtype)


def layouts(dtype: torch.dtype) -> None:
    x, y = _whole(2, 515, 515, dtype=dtype)
    exact(torch.add, x, y)
    exact(torch.mul, x, y.T)
    exact(torch.ne, x[1:, ::3], y[0, ::3])
    exact(torch.add, x[0, :7], y[0, :7])


def casts(dtype: torch.dtype) -> None:
    exact(torch.Tensor.to, torch.rand(5003) * 100, dtype)
    exact(torch.Tensor.float, _whole(5003, dtype=dtype))


def special_values() -> None:
    pairs = operands.special_pairs()
    exact(torch.lt, *pairs)
    exact(torch.floor, pairs[0])
    exact(torch.isnan, pairs[0])


def functions() -> None:
    x = torch.rand(5003) * 20 + 0.01
    for function in (torch.exp, torch.log, torch.sin, torch.tanh, torch.erf, torch.rsqrt):
        assert_matches_cpu.using(ulps=4, in_float64=True, raises=False)(function, x)
    close(torch.float32)(torch.pow, x, torch.rand(5003))
    close(torch.float32)(functional.gelu, x - 10)
    close(torch.float32, gradients=False)(torch.logspace, 0, 3, 5003, device=DEVICE)


def integer_division() -> None:
    x, y = torch.randint(-(2**40), 2**40, (5003,)), _whole(5003, dtype=torch.int64) * 2 - 9
    exact(torch.remainder, x, y)
    exact(torch.floor_divide, x.int(), y.int())


def lists() -> None:
    tensors = [_whole(size) for size in (1, 5, 77, 512, 4096, 5003, 100_003)]
    exact(torch._foreach_add, tensors, tensors)
    exact(torch._foreach_norm, tensors, 1)


def random_numbers() -> None:
    torch.manual_seed(1)
    drawn = torch.randn(1 << 18, device=DEVICE_NAME).cpu()
    torch.manual_seed(1)
    torch.testing.assert_close(torch.randn_like(drawn, device=DEVICE_NAME).cpu(), drawn)
    moments = torch.stack([drawn.mean(), drawn.std(), (drawn[1:] * drawn[:-1]).mean()])
    torch.testing.assert_close(moments, torch.tensor([0.0, 1, 0]), atol=0.01, rtol=0)


def own_shader() -> None:
    shader = compile_shader("kernel void count(Output y) { store(y, THREAD, TO_T(THREAD)); }")
    y = torch.empty(5003, device=DEVICE_NAME)
    shader.count(y)
    torch.testing.assert_close(y.cpu(), torch.arange(5003.0))


def sums() -> None:
    for shape in ((1, 1_000_003), (3001, 5), (131, 1031)):
        for dim in (0, 1):
            exact(torch.sum, _whole(*shape), dim)
    exact(torch.sum, _whole(131, 1031, dtype=torch.uint8))


def extremes() -> None:
    exact(torch.argmax, _whole(300_007))
    exact(torch.min, torch.randn(131, 1031), 0)


def moments(dtype: torch.dtype) -> None:
    for dim in (None, 0, 1):
        close(dtype, gradients=False)(torch.std_mean, _normal(dtype, 131, 1031), dim)


def scans() -> None:
    for shape, dim in (((300_007,), 0), ((131, 1031), 0), ((1031, 33), 1)):
        exact(torch.cumsum, _whole(*shape), dim)
    exact(torch.cummax, torch.randn(7, 5003), 1)


def sorts() -> None:
    for shape in ((1031, 9), (7, 1031), (100_003,)):
        exact(torch.sort, torch.randint(1000, shape).float(), stable=True)
    exact(torch.topk, torch.randperm(50_021).float(), 5)


def searches() -> None:
    exact(torch.searchsorted, torch.randn(5003).sort().values, torch.randn(7001))
    exact(torch.nonzero, _whole(131, 1031) > 6)
    exact(torch.unique, _whole(5003), return_counts=True)


def gathers() -> None:
    x, index = torch.randn(131, 67), torch.randint(67, (131, 40))
    exact(torch.gather, x, 1, index)
    exact(torch.Tensor.__getitem__, x, (index[0], index[1]))
    exact(torch.cat, [x, x.flip(0)], 1)
    exact(functional.pad, x, (3, 5), "reflect")
    exact(torch.take, x, index)


def scatters(dtype: torch.dtype) -> None:
    for columns in (1, 67):
        table, rows = _whole(503, columns, dtype=dtype), _whole(3001, columns, dtype=dtype)
        index = torch.randint(503, rows.shape)
        exact(torch.scatter_add, table, 0, index, rows)
        exact(torch.index_put, table, (index[:, 0],), rows, accumulate=True)


def bad_index() -> None:
    faulty = assert_matches_cpu.using(raises=True)
    faulty(torch.gather, torch.ones(5), 0, torch.tensor([1, 5]))
    exact(torch.neg, torch.ones(5))


def transforms() -> None:
    for length in (64, 4096, 360, 1031):
        x = torch.randn(3, length, dtype=torch.complex64)
        close(torch.float32, gradients=False)(torch.fft.fft, x, norm="ortho")


def triangular_systems() -> None:
    matrix = torch.eye(67) + torch.randn(67, 67).triu() / 67
    solve = partial(torch.linalg.solve_triangular, upper=True)
    close(torch.float32, gradients=False)(solve, matrix, torch.randn(67, 9))


def _product(dtype: torch.dtype, rows: int, depth: int, columns: int, gradients: bool) -> None:
    left, right = _normal(dtype, rows, depth), _normal(dtype, columns, depth, scale=depth**-0.5)
    close(dtype, gradients)(functional.linear, left, right, _normal(dtype, columns))


def tiles(dtype: torch.dtype) -> None:
    _product(dtype, 256, 192, 128, gradients=True)


def ragged_tiles(dtype: torch.dtype) -> None:
    _product(dtype, 131, 77, 203, gradients=False)
    close(dtype, gradients=False)(torch.bmm, *_normal(dtype, 2, 3, 67, 67, scale=0.35))


def few_rows(dtype: torch.dtype) -> None:
    _product(dtype, 1, 1024, 515, gradients=False)
    _product(dtype, 5, 7, 3, gradients=False)


def split_depth(dtype: torch.dtype) -> None:
    _product(dtype, 24, 20_000, 24, gradients=False)


def dense(dtype: torch.dtype) -> None:
    x, weight = _normal(dtype, 2, 16, 19, 19), _normal(dtype, 32, 16, 3, 3, scale=1 / 12)
    close(dtype)(functional.conv2d, x, weight, _normal(dtype, 32), padding=1)


def channels_last(dtype: torch.dtype) -> None:
    x = _normal(dtype, 2, 16, 19, 19).contiguous(memory_format=torch.channels_last)
    weight = _normal(dtype, 32, 16, 3, 3, scale=1 / 12)
    close(dtype, gradients=False)(functional.conv2d, x, weight, stride=2, padding=1)


def depthwise() -> None:
    x, weight = torch.randn(2, 16, 33, 33), torch.randn(16, 1, 3, 3) / 3
    close(torch.float32)(functional.conv2d, x, weight, padding=1, groups=16)


def windows() -> None:
    x = torch.randn(2, 16, 33, 33)
    exact.using(gradients=True)(functional.max_pool2d, x, 3, 2, 1)
    close(torch.float32)(functional.avg_pool2d, x, 2)
    close(torch.float32)(functional.interpolate, x, scale_factor=2, mode="bilinear")


def _attend(matcher: Matcher, query: torch.Tensor, keys: int, **options: Any) -> None:
    key, value = _normal(query.dtype, 2, 1, 2, keys, query.size(-1))
    matcher.using(layout=False)(
        functional.scaled_dot_product_attention, query, key, value, **options
    )


def causal(dtype: torch.dtype) -> None:
    _attend(close(dtype), _normal(dtype, 1, 2, 131, 16), 131, is_causal=True)


def masked(dtype: torch.dtype) -> None:
    mask = torch.rand(37, 70) < 0.7
    _attend(close(dtype, gradients=False), _normal(dtype, 1, 2, 37, 40), 70, attn_mask=mask)


def decoding(dtype: torch.dtype) -> None:
    _attend(close(dtype, gradients=False), _normal(dtype, 1, 2, 1, 64), 2503)


def rows(dtype: torch.dtype) -> None:
    for shape in ((67, 33), (9, 768), (2, 50_021)):
        close(dtype)(torch.log_softmax, _normal(dtype, *shape), 1)
    close(dtype)(functional.layer_norm, _normal(dtype, 67, 768), [768], *_normal(dtype, 2, 768))


def channels() -> None:
    x, (weight, bias) = torch.randn(4, 16, 19, 19), torch.randn(2, 16)
    close(torch.float32)(functional.batch_norm, x, None, None, weight, bias, training=True)
    close(torch.float32)(functional.group_norm, x, 4, weight, bias)


def losses() -> None:
    labels = torch.randint(1, 67, (131,))
    close(torch.float32)(functional.cross_entropy, torch.randn(131, 67), labels)
    close(torch.float32)(functional.multi_margin_loss, torch.randn(131, 67), labels)
    exact.using(gradients=True)(functional.embedding, labels, torch.randn(67, 48))


_STORED = (*FLOATS, torch.float64, torch.uint8, torch.int16, torch.int64)
CASES: dict[str, Cases] = {
    "elementwise": _each((*_STORED, torch.complex64), layouts)
    | _each(_STORED, casts)
    | named(special_values, functions, integer_division, lists, random_numbers, own_shader),
    "reductions": named(sums, extremes, scans) | _each(FLOATS, moments),
    "indexing": named(sorts, searches, gathers, bad_index)
    | _each((torch.float32, torch.float16, torch.int64), scatters),
    "algebra": named(transforms, triangular_systems),
    "products": _each(FLOATS, tiles, ragged_tiles, few_rows, split_depth),
    "convolution": _each(FLOATS, dense, channels_last) | named(depthwise, windows),
    "attention": _each(FLOATS, causal, masked, decoding),
    "norms": _each(FLOATS, rows) | named(channels, losses),
}
