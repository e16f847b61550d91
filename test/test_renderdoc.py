"""Captures with the real RenderDoc, which Debian packs as renderdoccmd and python3-renderdoc."""

import json
import os
import struct
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import torch_ext
from torch_ext.testing import DEVICE

EXAMPLE = Path(__file__).parents[1] / "examples" / "custom_operator.py"


def replay(path):
    """Each dispatch of a capture, replayed on the driver that made it."""
    drivers = {"VK_ADD_DRIVER_FILES": str(Path(sys.prefix, "share/vulkan/icd.d"))}
    command = ["/usr/bin/python3", Path(__file__).with_name("replay_capture.py"), path]
    done = subprocess.run(command, env=drivers | os.environ, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_command_captures_a_whole_script(tmp_path):
    (tmp_path / "train.py").write_text(
        "import sys, torch\n"
        "x = torch.arange(1.0, 7).reshape(2, 3).to('privateuseone').requires_grad_()\n"
        "with torch.profiler.record_function(sys.argv[1]):\n"
        "    with torch.profiler.record_function('forward'):\n"
        "        loss = (x * x).sum()\n"
        "    loss.backward()\n"
        "sys.exit(3)\n"
    )
    step = 'step "%s" é'
    command = [sys.executable, "-m", "torch_ext", "capture", "-o", "a b.rdc", "train.py", step]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 3, done.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"train.py", "a b.rdc"}

    dispatches = replay(tmp_path / "a b.rdc")
    square = dispatches[0]
    shader = "elementwise mul float32 x1"
    assert square["labels"] == [step, "forward", "aten::mul(float32[2, 3], float32[2, 3])", shader]
    assert square["pipeline"] == shader
    assert square["buffer"].startswith("tensors at 0x")
    assert "OP_mul" in square["source"]["ops/arithmetic.glsl"]
    assert struct.unpack("4f", bytes.fromhex(square["output"])) == (1, 4, 9, 16)
    assert all(each["seconds"] > 0 and each["labels"][0] == step for each in dispatches)
    assert any(each["labels"][1].startswith("MulBackward0") for each in dispatches)


def test_a_region_holds_only_its_own_work_with_shaders_built_earlier(run_script, tmp_path):
    run_script(
        """
        import pytest, torch, torch_ext
        x = torch.full((4,), 3, device=torch_ext.DEVICE_NAME)
        y = x + x
        with pytest.raises(KeyError), torch_ext.capture("first.rdc"):
            with pytest.raises(RuntimeError, match="already in progress"):
                torch_ext.capture("inner.rdc").__enter__()
            side = torch.Stream()
            side.wait_stream(torch.accelerator.current_stream())
            with side:
                y = y + x
            raise KeyError
        y = y * x
        with torch_ext.capture("empty.rdc"):
            pass
        assert y.tolist() == [27] * 4
        """,
        ENABLE_VULKAN_RENDERDOC_CAPTURE=1,
        TORCH_EXT_DISABLE="float_controls",
        TORCH_EXT_VISIBLE_DEVICES="0,0",
    )
    (addition,) = replay(tmp_path / "first.rdc")
    assert addition["labels"] == ["aten::add(int64[4], int64[4])", addition["pipeline"]]
    assert "OP_add" in addition["source"]["ops/arithmetic.glsl"]
    assert struct.unpack("2q", bytes.fromhex(addition["output"])) == (9, 9)
    assert addition["steps"] > 0
    assert replay(tmp_path / "empty.rdc") == []


def test_the_example_matches_the_cpu_and_is_captured(tmp_path):
    command = [sys.executable, EXAMPLE, "--capture", tmp_path / "swiglu.rdc"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "match the CPU" in done.stdout
    by_pipeline = {each["pipeline"]: each for each in replay(tmp_path / "swiglu.rdc")}
    for name, phase in (("swiglu", "forward"), ("swiglu_backward", "backward")):
        dispatch = by_pipeline[f"user {name} float32"]
        assert dispatch["labels"][0] == phase
        assert f"example::{name}" in [label.split("(")[0] for label in dispatch["labels"]]
        assert f"kernel void {name}(" in dispatch["source"]["shader.glsl"]
        assert dispatch["seconds"] > 0


def test_without_renderdoc_the_message_says_how_to_get_it(run_script):
    run_script(
        """
        import pytest, torch, torch_ext
        with pytest.raises(RuntimeError, match="apt install renderdoccmd"):
            torch_ext.capture("run.rdc").__enter__()
        assert torch.ones(2, device=torch_ext.DEVICE_NAME).sum().item() == 2
        """,
        VK_LOADER_LAYERS_DISABLE="*RENDERDOC*",
    )


def test_a_capture_that_cannot_start_says_why_and_keeps_the_old_file(tmp_path):
    torch.ones(1, device=DEVICE)
    old = tmp_path / "run.rdc"
    old.write_text("old")
    for path, error, message in [
        (old, RuntimeError, "too late.*ENABLE_VULKAN_RENDERDOC_CAPTURE=1"),
        (tmp_path, IsADirectoryError, "is a folder"),
        (tmp_path / "missing" / "run.rdc", FileNotFoundError, "does not exist"),
    ]:
        with pytest.raises(error, match=message), torch_ext.capture(path):
            pass
    assert [*tmp_path.iterdir()] == [old]
    assert old.read_text() == "old"
