import itertools
import json
import subprocess
import sys
import threading

import pytest
import torch
from pages import python_by
from torch.profiler import record_function

import torch_ext
from torch_ext.testing import DEVICE


def by_name(rows):
    return {row.name: row for row in rows}


def events_of(profile, folder):
    profile.export_trace(folder / "trace.json")
    events = json.loads((folder / "trace.json").read_text())["traceEvents"]
    return [event for event in events if event["ph"] == "X"]


@pytest.mark.core
def test_calls_bytes_and_transfers_are_counted_inside_the_block_only():
    x = torch.ones(512, device=DEVICE)
    with torch_ext.profile() as profile:
        y = torch.ones(512).to(DEVICE)
        for _ in range(300):  # More than one batch holds.
            y.add_(x)
        result = y.cpu()
    y.add_(x)
    assert result.tolist() == [301] * 512

    added = by_name(profile.operators)["aten::add_"]
    assert (added.calls, added.bytes) == (300, 300 * 3 * 2048)
    assert added.gigabytes_per_second == pytest.approx(added.bytes / added.seconds / 1e9)
    (shader,) = profile.shaders
    assert shader.name.startswith("elementwise add float32")
    assert (shader.calls, shader.seconds) == (300, added.seconds)
    transfers = {row.name: (row.calls, row.bytes) for row in profile.transfers}
    assert transfers == {"upload": (1, 2048), "download": (1, 2048)}
    assert by_name(profile.operators).keys() == {"aten::add_", "aten::to"}


@pytest.mark.core
def test_the_trace_keeps_labels_as_text_and_work_in_order(tmp_path):
    label = '"}],\\ <b>é\n%s'
    x = torch.ones(3, 4, device=DEVICE, requires_grad=True)
    with torch_ext.profile() as profile, record_function("step"):
        with record_function(label):
            loss = (x * 2).sum()
        loss.backward()
        torch.accelerator.synchronize()
    events = events_of(profile, tmp_path)
    shaders = [event for event in events if event["cat"] == "shader"]
    host = {event["name"]: event for event in events if event["cat"] == "host"}

    assert shaders[0]["args"]["labels"] == ["step", label, "aten::mul(float32[3, 4], int64[])"]
    assert shaders[-1]["args"]["labels"][:2] == ["step", "MulBackward0(float32[3, 4])"]
    step = host["step"]
    assert step["ts"] <= host[label]["ts"] <= shaders[0]["ts"]
    assert shaders[-1]["ts"] + shaders[-1]["dur"] <= step["ts"] + step["dur"]
    for earlier, later in itertools.pairwise(shaders):
        assert earlier["ts"] < earlier["ts"] + earlier["dur"] <= later["ts"] + 1e-3


def test_a_thread_has_its_own_labels(tmp_path):
    x = torch.ones(3, device=DEVICE)
    with torch_ext.profile() as profile, record_function("main"):
        worker = threading.Thread(target=x.neg)
        worker.start()
        worker.join()
    (shader,) = (event for event in events_of(profile, tmp_path) if event["cat"] == "shader")
    assert shader["args"]["labels"] == ["aten::neg(float32[3])"]


def test_a_long_list_of_tensors_is_abridged(tmp_path):
    parts = [torch.ones(k + 1, dtype=torch.int8, device=DEVICE) for k in range(6)]
    with torch_ext.profile() as profile:
        torch.cat(parts)
    label = events_of(profile, tmp_path)[0]["args"]["call"]
    assert label == "aten::cat([int8[1], int8[2], int8[3], int8[4], 2 more])"


@pytest.mark.filterwarnings("ignore:.*runs on the CPU")
def test_fallbacks_and_kernels_appear_and_profiles_nest():
    library = torch.library.Library("profiled", "DEF")
    library.define("on_cpu(Tensor x) -> Tensor")
    library.impl("on_cpu", torch.neg, "CPU")
    shader = torch_ext.compile_shader("kernel void count(Output y) { store(y, THREAD, THREAD); }")
    x = torch.ones(8, device=DEVICE)
    with torch_ext.profile() as outer, torch_ext.strict(False):
        shader.count(x)
        with torch_ext.profile() as inner:
            torch.ops.profiled.on_cpu(x)
        with pytest.raises(RuntimeError, match="after its `with` block"):
            outer.table()
        shader.count(x)
    assert inner.fallbacks == outer.fallbacks == {"profiled::on_cpu": 1}
    assert [(row.name, row.bytes) for row in inner.operators] == [("profiled::on_cpu", 64)]
    assert by_name(outer.operators)["count"].calls == 2
    assert [row.name for row in outer.shaders] == ["user count float32"]
    lines = [line.split() for line in outer.table(limit=1).splitlines()]
    assert ["profiled::on_cpu", "1"] in lines
    assert ["...", "and", "1", "more"] in lines


def test_the_command_reports_even_when_the_script_fails(tmp_path):
    (tmp_path / "model.py").write_text(
        "import sys, torch\n"
        "print(torch.ones(int(sys.argv[2]), device='privateuseone').sum().item())\n"
        "raise KeyError('late')\n"
    )
    command = [sys.executable, "-m", "torch_ext", "profile", "-o", "t.json", "model.py", "-o", "9"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "9.0\n")
    assert "KeyError: 'late'" in done.stderr
    assert ["aten::sum", "1"] in [line.split()[:2] for line in done.stderr.splitlines()]
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    assert "reduce sum float32 x1" in {event["name"] for event in events}


def test_the_documented_torch_profiler_call_gives_no_warning(run_script):
    snippet = python_by("heading", ["profiling.md"])["torch.profiler"]
    setup = "import torch, torch_ext\nx = torch.ones(9, device='vk')\n"
    done = run_script(setup + snippet, TORCH_EXT_DEVICE_NAME="vk")
    assert "Self VK time total" in done.stdout and "Warning" not in done.stderr


def test_torch_profiler_shows_the_same_times_under_another_name(run_script):
    run_script(
        """
        import json, pytest, torch, torch_ext
        from torch.profiler import ProfilerActivity, profile

        x = torch.ones(1000, device="vk")
        for _ in range(2):
            activities = [ProfilerActivity.CPU, ProfilerActivity.PrivateUse1]
            with torch_ext.profile() as ours, profile(activities=activities) as theirs:
                (x * x * x + x).cpu()
            shown = {row.key: row for row in theirs.key_averages()}
            assert len(ours.operators) == 3
            for row in ours.operators + ours.shaders + ours.transfers:
                assert shown[row.name].count == row.calls
                micros = shown[row.name].device_time_total
                assert micros == pytest.approx(row.seconds * 1e6, abs=0.01) and micros > 0, row
        theirs.export_chrome_trace("trace.json")
        events = json.load(open("trace.json"))["traceEvents"]
        assert sum(event.get("cat") == "kernel" for event in events) == 3
        """,
        TORCH_EXT_DEVICE_NAME="vk",
    )
