import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

from torch_ext.npu.launch import main

ASCEND_STYLE = Path(__file__).with_name("ascend_style.py")


def launch(*arguments, **variables):
    done = subprocess.run(
        [sys.executable, "-m", "torch_ext", "npu", *arguments],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=600,
    )
    return done.returncode, done.stdout + done.stderr


def test_a_file_runs_with_its_arguments():
    status, output = launch(ASCEND_STYLE, "-v", TORCH_EXT_STRICT="1")
    assert status == 0, output
    assert "Ran 10 tests" in output and "test_floor_float16_29" in output


def test_pytest_runs_as_a_module():
    status, output = launch("-m", "pytest", "-q", ASCEND_STYLE, TORCH_EXT_DEVICE_NAME="npu")
    assert status == 0 and "10 passed" in output, output


def test_children_find_the_stand_in_and_the_status_comes_back(tmp_path):
    (tmp_path / "sibling.py").write_text(
        "CHILD = 'import torch_npu; print(torch_npu.Format(3).name)'"
    )
    (tmp_path / "main.py").write_text(
        "import subprocess, sys, sibling\n"
        "subprocess.run([sys.executable, '-c', sibling.CHILD])\n"
        "sys.exit(3)"
    )
    status, output = launch(tmp_path / "main.py", TORCH_EXT_DEVICE_NAME="npu")
    assert status == 3 and "NC1HWC0" in output, output


@pytest.mark.parametrize(("arguments", "error"), [([], "name a file"), (["no.py"], "no such file")])
def test_bad_arguments(arguments, error, capsys):
    with pytest.raises(SystemExit):
        main(arguments)
    assert error in capsys.readouterr().err


def test_there_is_no_torch_npu_under_another_name():
    assert importlib.util.find_spec("torch_npu") is None
