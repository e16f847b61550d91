import site
from pathlib import Path

import pytest
import torch

from torch_ext.testing import DEVICE, compare_with_cpu
from torch_ext.testing.operands import sample


@pytest.fixture(scope="module")
def wrong_double():
    """An operator that doubles on the CPU, and on the device is off by one."""
    with torch.library._scoped_library("planted", "FRAGMENT") as library:
        library.define("double(Tensor x) -> Tensor")
        library.impl("double", lambda x: x * 2, "CPU")
        library.impl("double", lambda x: x * 2 + 1, "PrivateUse1")
        yield torch.ops.planted.double


def test_a_right_model_has_no_divergence():
    weight = sample((3, 4)).to(DEVICE).requires_grad_()
    with compare_with_cpu() as report:
        noise = torch.empty(4, device=DEVICE).fill_(0.5)
        loss = (weight * noise + torch.arange(4, device=DEVICE)).exp().std()
        loss.backward()
        with torch.no_grad():
            weight.sub_(weight.grad, alpha=1e-3)
        loss.item()
    assert report.first is None, report
    assert report.checked > 10
    assert "aten.empty.memory_format" in report.skipped


def test_names_the_wrong_operator_and_its_line(wrong_double):
    x = sample(5).to(DEVICE)
    with compare_with_cpu() as report:
        y = wrong_double(x.abs())
        (y * y).sum()
    assert report.divergences == [report.first]
    assert (report.first.operator, report.first.backward) == ("planted.double.default", None)
    assert __file__ in str(report)
    assert "y = wrong_double(x.abs())" in str(report)
    assert "5 of 5 torch.float32 elements differ" in str(report)


def test_a_wrong_backward_is_traced_to_its_forward_line(wrong_double):
    class Twice(torch.autograd.Function):
        forward = staticmethod(lambda context, x: x * 2)
        backward = staticmethod(lambda context, gradient: wrong_double(gradient))

    x = sample(5).to(DEVICE).requires_grad_()
    with compare_with_cpu() as report:
        y = Twice.apply(x)
        assert report.first is None
        y.sum().backward()
    assert report.first.backward == "TwiceBackward"
    assert "y = Twice.apply(x)" in report.first.source


def test_takes_a_tolerance(wrong_double):
    with compare_with_cpu(atol=1.5) as report:
        wrong_double(sample(5).to(DEVICE))
    assert report.checked > 0
    assert report.first is None


def test_the_line_is_the_users_even_inside_an_installed_package(wrong_double):
    library = {}
    installed = Path(site.getsitepackages()[0], "models.py")
    exec(compile("def call(f, x): return f(x)", installed, "exec"), library)
    with compare_with_cpu() as report:
        library["call"](wrong_double, sample(5).to(DEVICE))
    assert __file__ in report.first.source
