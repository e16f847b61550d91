"""What no shader can express, other devices and names, and the caches."""

import pytest
import torch
import torch.nn.functional as F
from inductor.compiling import check
from torch._dynamo.utils import counters

from torch_ext._native import C
from torch_ext.testing import DEVICE

pytestmark = pytest.mark.usefixtures("fresh_compiler")


def test_a_node_with_more_tensors_than_slots_runs_eagerly():
    def join(first, second, places):
        pieces = [a * b[places] for a, b in zip(first, second, strict=True)]
        return torch.cat(pieces, 1).exp()

    first, second = torch.randn(2, 8, 3, 4)
    args = [x.clone() for x in first], [x.clone() for x in second], torch.tensor([2, -1, 0])
    _, code = check(join, *args, plans=["small"])
    assert "= unfused_kernel(" in code


def test_operators_without_a_function_stay_eager_between_fused_ones():
    def mixed(x):
        return torch.special.bessel_j0(x * 2).cumsum(0).nextafter(x) + 1

    _, code = check(mixed, torch.randn(6), plans=["small"])
    assert code.count("= fused_kernel(") == 2


def test_sizes_that_depend_on_data():
    def pick(x):
        return (
            x[x > 0].softmax(0),
            (x[x > 9] * 2).sum(),
            F.pad(x[x > 9], [1, 1]) + x.nonzero().sum(),
        )

    check(pick, torch.randn(9), plans=["small"])


def test_the_cache_serves_only_the_same_generator_and_capabilities(monkeypatch):
    from torch_ext.inductor import graph_pass

    def hits():
        torch.compiler.reset()
        graph_pass.fingerprint.cache_clear()
        counters.clear()
        torch.compile(lambda x: x.cos() - 3)(torch.ones(2, device=DEVICE))
        graph_pass.fingerprint.cache_clear()
        return counters["inductor"]["fxgraph_cache_hit"]

    assert [hits(), hits()] == [0, 1]
    devices = [device | {"max_range": 1} for device in C.describe_physical_devices()]
    monkeypatch.setattr(C, "describe_physical_devices", lambda: devices)
    assert hits() == 0
    monkeypatch.setenv("TORCH_EXT_VISIBLE_DEVICES", "0,0,0")
    assert hits() == 0
    files = C.shader_files() | {"fused.comp": ""}
    monkeypatch.setattr(C, "shader_files", lambda: files)
    assert hits() == 0


def test_importing_the_package_leaves_the_compiler_alone(run_script):
    run_script("import sys, torch_ext; assert 'torch._dynamo' not in sys.modules")


def test_a_small_second_device_under_another_name(run_script):
    """Here Inductor is imported first."""
    script = """
        import torch
        import torch._inductor.compile_fx
        from torch._inductor.utils import run_and_get_code
        import torch_ext

        def function(large, small):
            return torch.softmax(large, 1), small.sin() * 2, (small.double() + 1).float()

        args = torch.randn(300, 100), torch.randn(7)
        results, (code,) = run_and_get_code(torch.compile(function), *(x.to("vk:1") for x in args))
        assert {str(x.device) for x in results} == {"vk:1"}
        torch.testing.assert_close(results, function(*args), check_device=False)
        assert code.count("= unfused_kernel(") == 2
        doubled = torch.compile(lambda x: x.sum() * 2)(torch.ones(5, device="vk:1"))
        assert doubled.item() == 10
    """
    run_script(
        script,
        TORCH_EXT_DEVICE_NAME="vk",
        TORCH_EXT_VISIBLE_DEVICES="0,0",
        TORCH_EXT_DISABLE="device_address,float64",
        TORCH_EXT_MAX_RANGE=65536,
    )
