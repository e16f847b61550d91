"""Fourier transforms of rows, columns and whole matrices, at easy and awkward lengths."""

from collections.abc import Iterator
from functools import partial

import torch
from case import Case, in_each_layout
from torch import fft


def cases() -> Iterator[Case]:
    complex_case = partial(Case, dtype=torch.complex64)
    yield complex_case("fft", fft.fft)
    yield complex_case("fft", fft.fft, layout="permuted")
    yield complex_case("fft2", fft.fft2)
    yield complex_case("fft of one signal", fft.fft, prepare=lambda x: (x.flatten(),))
    yield complex_case("irfft", lambda x: fft.irfft(x, len(x)))
    for n in (16, 1000, 1009):
        yield complex_case(f"fft of {n}", fft.fft, prepare=partial(_rows_of, n))
    yield from in_each_layout("rfft", fft.rfft)
    yield Case("rfft of 400", fft.rfft, prepare=partial(_rows_of, 400))
    yield Case("rfft of 625", fft.rfft, prepare=partial(_rows_of, 625))
    yield Case("fft", fft.fft, dtype=torch.complex128)


def _rows_of(length: int, matrix: torch.Tensor) -> tuple[torch.Tensor]:
    return (matrix.flatten()[: matrix.numel() // length * length].view(-1, length),)
