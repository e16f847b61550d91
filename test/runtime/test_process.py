"""Start-up, settings, fork and exit, each in a process of its own."""

import shutil
import signal
from pathlib import Path

import pytest
import torch

import torch_ext


def test_the_first_example_needs_no_fallback(run_script):
    example = Path(__file__).parents[2] / "examples" / "quickstart.py"
    printed = run_script(example.read_text()).stdout
    x = torch.logspace(0, 3, 1_000_000)
    assert f"{x.std():.4f}, device='privateuseone:0'" in printed
    assert f"{x.floor().not_equal(x).sum()}, device='privateuseone:0'" in printed


@pytest.mark.parametrize(
    ("variables", "advice"),
    [
        ({"VK_DRIVER_FILES": "/nonexistent.json"}, "mesa-vulkan-drivers"),
        ({"TORCH_EXT_VISIBLE_DEVICES": "99"}, "names device 99"),
        ({"TORCH_EXT_DISABLE": "float128"}, "It takes: device_address"),
    ],
)
def test_without_a_device_the_cpu_works_and_first_use_says_why(run_script, variables, advice):
    printed = run_script(
        """
        import torch, torch_ext
        assert not torch.privateuseone.is_available()
        torch.manual_seed(0)
        weight = torch.ones(2, requires_grad=True)
        weight.sum().backward()
        torch.optim.Adam([weight]).step()
        try:
            torch.ones(1, device="privateuseone")
        except RuntimeError as error:
            print(error)
        """,
        **variables,
    ).stdout
    assert advice in printed


def test_a_build_for_another_pytorch_names_the_remedy(run_script, tmp_path):
    package = Path(torch_ext.__file__).parent
    shutil.copytree(package, tmp_path / "torch_ext", ignore=shutil.ignore_patterns("*.so"))
    (tmp_path / "torch_ext" / "_C_1_99.so").touch()
    error = run_script("import torch_ext", check=False).stderr
    assert "was built for PyTorch 1.99" in error
    assert "pip install .\n" in error and "pip install 'torch==1.99.*'" in error


def test_the_host_faults_on_device_memory(run_script):
    done = run_script(
        """
        import ctypes, torch, torch_ext
        x = torch.ones(4, device="privateuseone")
        assert x[1:].data_ptr() - x.data_ptr() == 4
        ctypes.string_at(x.data_ptr(), 4)
        """,
        check=False,
    )
    assert -done.returncode in (signal.SIGSEGV, signal.SIGBUS)


def test_a_forked_child_is_refused_and_harms_nothing(run_script):
    printed = run_script("""
        import os, torch, torch_ext
        x = torch.ones(4, device="privateuseone") + 1
        if os.fork() == 0:
            del x
            try:
                torch.ones(1, device="privateuseone")
            except RuntimeError as error:
                print(error)
        else:
            assert os.wait()[1] == 0 and x.sum().item() == 8
        """).stdout
    assert "spawn" in printed


def test_exit_with_pending_work_straight_after_backward(run_script):
    done = run_script("""
        import torch, torch_ext
        x = torch.ones(1_000_000, device="privateuseone", requires_grad=True)
        (x * 2).sum().backward()
        """)
    assert "terminate" not in done.stderr and "Traceback" not in done.stderr


def test_the_check_command(run_script):
    printed = run_script("""
        from torch_ext.__main__ import main
        assert main(["check"]) == 0
        """).stdout
    assert all(word in printed for word in ("privateuseone:0", "GB/s", "logspace", "trunc"))
