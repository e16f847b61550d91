import pytest
import torch
from ops.common import agrees, close, each, fails
from torch import fft

from torch_ext.testing import DEVICE, operands

transforms = close.using(signed_zeros=False)


def noise(*sizes, dtype=torch.complex64):
    return torch.randn(sizes, dtype=dtype)


def assert_accurate(transform, x, **arguments):
    """The error's root mean square, relative to the result's, is a few roundings at any length."""
    wide = torch.complex128 if x.is_complex() else torch.float64
    expected = transform(x.to(wide), **arguments)
    actual = transform(x.to(DEVICE), **arguments).cpu()
    assert (actual - expected).norm() < 4 * torch.finfo(x.dtype).eps * expected.norm()


@each("n", (1, 2, 7, 11, 13, 17, 30, 1024, 3**7, 100_003), core=[30])
def test_lengths(n):
    assert_accurate(fft.fft, noise(n))
    assert_accurate(fft.ifft, noise(n))


@each("n", (1, 2, 4, 15, 34, 2048), core=[15, 34])
def test_real_signals(n):
    x = noise(3, n, dtype=torch.float32)
    assert_accurate(fft.rfft, x)
    assert_accurate(fft.fft, x)
    # The spectrum is not a real signal's, so some imaginary parts must be ignored.
    assert_accurate(fft.irfft, noise(3, n // 2 + 1), n=n)
    assert not fft.rfft(x.to(DEVICE)).cpu()[:, 0].imag.any()


@each("n", (17, 80))
def test_float64_is_truly_double(n):
    assert_accurate(fft.fft, noise(n, dtype=torch.complex128))
    assert_accurate(fft.rfft, noise(2 * n, dtype=torch.float64))


def test_large_signals_under_each_tuning(tuning):
    assert_accurate(fft.fft2, noise(256, 1024))


@each("n", (32, 200, 625, 1000, 8192, 3 * 2**14))
def test_butterflies_that_a_team_shares(n, tuning):
    assert_accurate(fft.fft, noise(3, n))
    assert_accurate(fft.ifft, noise(n, 9), dim=0)


@pytest.mark.core  # One way of running the core lowers the range to less than such a signal.
def test_long_signals_at_an_odd_offset():
    x = noise(2, 2**15 + 1, dtype=torch.float32)
    assert_accurate(lambda x: fft.rfft(x[:, 1:]), x)


@each("transform", (fft.fftn, fft.rfftn, fft.irfftn, fft.ihfftn))
def test_strides_and_values_in_every_layout(transform):
    x = noise(4, 3, 4, dtype=torch.complex64 if transform is fft.irfftn else torch.float32)
    for view in operands.layouts(x).values():
        for dim in ((0,), (2, 0), (1, 2, 0)):
            transforms(transform, view, dim=dim, norm="ortho")


def test_out_and_conjugate_views():
    x = noise(4, 3)
    transforms(lambda x: fft.ifft(x.conj(), dim=0), x)
    transforms(lambda x, out: fft.fft(x, out=out), x, noise(3, 4).t())
    transforms(lambda x: fft.fft(x, out=x), x)
    transforms(lambda x, out: fft.fft(x, out=out), x.real, noise(0))


def test_stft_and_back_with_gradients():
    def there_and_back(x, window):
        spectrum = torch.stft(x, 16, 4, window=window, return_complex=True)
        return spectrum, torch.istft(spectrum * 0.5, 16, 4, window=window)

    check = transforms.using(gradients=True, rtol=1e-4, atol=1e-4)
    check(there_and_back, noise(2, 64, dtype=torch.float32).requires_grad_(), torch.hann_window(16))


def test_bad_input():
    fails(fft.fft, noise(4, dtype=torch.float16))
    fails(fft.fft, noise(3, 0))
    agrees(torch._fft_c2c, noise(3), [], 0, True)
    for dims, n in (([0], 9), ([], 4), ([0], 0)):
        with pytest.raises(RuntimeError):
            torch._fft_c2r(noise(3).to(DEVICE), dims, 0, n)
