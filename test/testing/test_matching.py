"""Each kind of mismatch is planted on the device's side, and must be caught."""

import math

import numpy as np
import pytest
import torch

import torch_ext
from torch_ext.testing import DEVICE, OnCpu, assert_matches_cpu

HAS_NAMES = hasattr(torch.Tensor, "names")


def planted(on_device, on_cpu=torch.clone):
    return lambda x: on_cpu(x) if x.is_cpu else on_device(x)


def gives(actual, expected, dtype=torch.float32):
    return planted(
        lambda x: torch.tensor(actual, dtype=dtype).to(x.device),
        lambda x: torch.tensor(expected, dtype=dtype),
    )


def fail(error):
    raise error


def grid():
    return torch.arange(1.0, 13.0).view(3, 4)


@pytest.mark.parametrize(
    ("fn", "message"),
    [
        (
            gives([1, 2.001, 3.5], [1, 2, 3]),
            r"2 of 3 .* \(2,\): 3.5, expected 3.0 .*2.097e\+06 ULP",
        ),
        (gives([math.nan], [1]), "nan, expected 1"),
        (gives([1], [math.nan]), "expected nan"),
        (gives([3e38], [math.inf]), "expected inf"),
        (gives([-math.inf], [math.inf]), "-inf, expected inf"),
        (gives(-0.0, 0.0), "sign of zero"),
        (gives([1 + 1j], [1 + 1.01j], torch.complex64), "ULP"),
        (gives([2**62], [2**62 + 1], torch.int64), "1 of 1 torch.int64"),
        (gives([True], [False], torch.bool), "True, expected False"),
        (planted(lambda x: x.half()), "dtype torch.float16, expected torch.float32"),
        (planted(lambda x: x.clone()[None]), r"shape \(1, 3, 4\)"),
        (planted(lambda x: x.t().contiguous().t()), r"strides \(1, 3\), expected \(4, 1\)"),
        (planted(lambda x: x), "view of"),
        (planted(lambda x: (x.clone(), x.clone())), "returned"),
        (planted(lambda x: 1.0, lambda x: 1), "1.0, expected 1"),
        (planted(lambda x: 1.5, lambda x: 1.0), "1.5, expected 1.0"),
        (planted(lambda x: (x.clone(), x.zero_())[0]), r"args\[0\]: 12 of 12"),
        (planted(lambda x: fail(ValueError())), "device raised ValueError"),
        (planted(torch.clone, lambda x: fail(ValueError())), "the CPU ValueError"),
        (planted(lambda x: fail(TypeError()), lambda x: fail(ValueError())), "TypeError"),
        (planted(lambda x: (x.zero_(), x[9]), lambda x: x[9]), "overwritten"),
    ],
)
def test_mismatch_is_caught(fn, message):
    with pytest.raises(AssertionError, match=message):
        assert_matches_cpu(fn, grid())


def test_write_between_elements_is_caught():
    spill = planted(lambda x: (x.as_strided((1,), (1,), 1).zero_(), x.clone())[1])
    with pytest.raises(AssertionError, match="byte 7 of its storage was overwritten"):
        assert_matches_cpu(spill, grid()[:, ::2])


if HAS_NAMES:

    def test_lost_names_are_caught():
        named = grid().rename("N", "C")
        assert_matches_cpu(torch.clone, named)
        with pytest.raises(AssertionError, match="names"):
            assert_matches_cpu(planted(lambda x: x.rename(None).clone()), named)


def test_fallback_is_caught():
    with torch.library._scoped_library("planted", "FRAGMENT") as library:
        library.define("cpu_only(Tensor x) -> Tensor")
        library.impl("cpu_only", torch.clone, "CPU")
        with pytest.raises(AssertionError, match="fell back to the CPU for planted::cpu_only"):
            assert_matches_cpu(torch.ops.planted.cpu_only, grid())
        with torch_ext.strict():
            assert_matches_cpu.using(allow_fallback=True)(torch.ops.planted.cpu_only, grid())


def test_wrong_gradient_is_caught_on_request():
    wrong = planted(lambda x: 2 * x - x.detach())
    assert_matches_cpu(wrong, grid())
    assert_matches_cpu.using(gradients=True)(torch.mul, grid(), grid())
    with pytest.raises(AssertionError, match=r"gradient of args\[0\]"):
        assert_matches_cpu.using(gradients=True)(wrong, grid())


@pytest.mark.parametrize(
    ("passes", "fails"),
    [
        ({}, {"exact": True}),
        ({"ulps": 2}, {"ulps": 1}),
        ({"rtol": 3e-7}, {"rtol": 2e-7}),
        ({"atol": 3e-7}, {"atol": 2e-7}),
    ],
)
def test_tolerances(passes, fails):
    two_ulps_off = gives([1 + 2**-22], [1])
    assert_matches_cpu.using(**passes)(two_ulps_off, grid())
    with pytest.raises(AssertionError, match="off by 2 ULP"):
        assert_matches_cpu.using(**fails)(two_ulps_off, grid())


def test_float64_reference():
    cancels_on_cpu = planted(torch.clone, lambda x: x + 1e9 - 1e9)
    assert_matches_cpu.using(in_float64=True, exact=True)(cancels_on_cpu, grid())
    with pytest.raises(AssertionError):
        assert_matches_cpu(cancels_on_cpu, grid())


def test_numpy_reference():
    assert_matches_cpu.using(reference=np.floor)(torch.floor, grid() / 3)
    with pytest.raises(AssertionError, match="8 of 12"):
        assert_matches_cpu.using(reference=np.ceil)(torch.floor, grid() / 3)


def test_expected_errors():
    assert_matches_cpu(torch.select, grid(), 0, 9)
    assert_matches_cpu.using(raises=IndexError)(torch.select, grid(), 0, 9)
    for raises, index in [(False, 9), (TypeError, 9), (True, 0)]:
        with pytest.raises(AssertionError, match="both sides raised"):
            assert_matches_cpu.using(raises=raises)(torch.select, grid(), 0, index)
    with pytest.raises(AttributeError):
        assert_matches_cpu(lambda x: x.misspelt(), grid())


def test_arguments_keep_their_layout_and_overlap():
    base = grid().to(torch.complex64)
    seen = []

    def note(a, nested, *, exact):
        b = nested["b"][0]
        seen.append((a.device.type, exact.device.type))
        assert (a.stride(), a.storage_offset(), b.is_conj()) == ((4, 2), 5, True)
        assert a.data_ptr() - b.data_ptr() == 5 * a.itemsize
        a.zero_()

    assert_matches_cpu.using(raises=False)(
        note, base[1:, 1::2], {"b": [base.conj()]}, exact=OnCpu(grid())
    )
    assert seen == [("cpu", "cpu"), (DEVICE.type, "cpu")]
    assert torch.equal(base.real, grid())


def test_factories_need_the_device():
    assert_matches_cpu.using(raises=False)(torch.arange, 5, device=DEVICE)
    with pytest.raises(AssertionError, match="no argument or result is on the device"):
        assert_matches_cpu(torch.arange, 5)


def test_module_parameters_are_moved_and_differentiated():
    class Scale(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(grid())

        def forward(self, x):
            return x * planted(lambda w: 2 * w - w.detach())(self.weight)

    assert_matches_cpu.using(raises=False)(Scale(), grid())
    with pytest.raises(AssertionError, match=r"gradient of fn\.weight"):
        assert_matches_cpu.using(gradients=True)(Scale(), grid())


def test_loads_on_first_use(run_script):
    run_script("""
        import sys, torch_ext
        assert "torch_ext.testing" not in sys.modules
        assert callable(torch_ext.testing.assert_matches_cpu)
    """)


def test_the_cpus_own_error_can_set_the_tolerance():
    def off_by(error):
        # The CPU's float32 answer is off by 0.01, and its float64 answer is right.
        return planted(lambda x: x + error, lambda x: x + 0.01 * (x.dtype == torch.float32))

    check = assert_matches_cpu.using(in_float64=True, cpu_errors=2)
    check(off_by(-0.015), grid())
    check(torch.clone, grid() > 2)
    with pytest.raises(AssertionError, match="12 of 12"):
        check(off_by(0.025), grid())
