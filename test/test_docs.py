"""Runs the snippets of the README and the docs, and checks those that cannot run here."""

import argparse
import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from pages import PAGES, RECIPE_PAGES, ROOT, SNIPPETS, python_by
from torch._inductor.utils import run_and_get_code

import torch_ext

PYTHON = python_by("page", {page.name for page in PAGES} - set(RECIPE_PAGES))
COMMANDS = [
    shlex.join(words)
    for snippet in SNIPPETS
    if snippet.language == "sh"
    for line in snippet.text.replace("\\\n", "").splitlines()
    if (words := shlex.split(line, comments=True))
]
QUOTATIONS = [snippet for snippet in SNIPPETS if snippet.language in ("glsl", "cpp")]
USERS_TEST = """
import torch, torch_npu
def test_add():
    assert (torch.ones(2).npu() + 1).tolist() == [2, 2]
test_add()
"""


def test_every_language_is_checked():
    # A block without one shows output.
    assert {snippet.language for snippet in SNIPPETS} <= {"python", "sh", "glsl", "cpp", ""}


def assumed_names():
    """What a page's prose takes the reader to have."""
    model = torch.nn.Linear(64, 64, device=torch_ext.DEVICE_NAME)
    pinned = torch.randn(8, 64).pin_memory()
    batch = pinned.to(torch_ext.DEVICE_NAME)
    return {
        "torch": torch,
        "torch_ext": torch_ext,
        "model": model,
        "optimizer": torch.optim.AdamW(model.parameters()),
        "pinned": pinned,
        "x": batch.clone(),
        "batch": batch,
        "batches": [batch, batch + 1],
    }


@pytest.mark.parametrize("page", PYTHON)
def test_the_python_of_a_page_runs_without_a_fallback(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with torch_ext.strict():
        exec(compile(PYTHON[page], f"the Python of {page}", "exec"), assumed_names())
    torch.accelerator.synchronize()


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A folder like the reader's, with the files of their own that the pages name."""
    for name in ("bench", "examples", "test", "scripts", "Makefile", "pyproject.toml"):
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / ".venv").symlink_to(sys.prefix)
    (tmp_path / "test_network_ops").mkdir()
    for name in ("test_add.py", "train.py", "test_network_ops/test_sum.py"):
        (tmp_path / name).write_text(USERS_TEST)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def run(command, monkeypatch=None):
    done = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr


def parse_only(command, monkeypatch):
    """Starts a Python program, and stops it once it has accepted its arguments."""

    class Accepted(BaseException):
        pass

    def parse_and_stop(*args, parse=argparse.ArgumentParser.parse_args):
        parse(*args)
        raise Accepted

    words = shlex.split(command.partition("python ")[2])
    is_module = words[0] == "-m"
    monkeypatch.setattr(sys, "argv", words[is_module:])
    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
    with pytest.raises(Accepted):
        (runpy.run_module if is_module else runpy.run_path)(sys.argv[0], run_name="__main__")


def names_packages_that_ci_installs(command, monkeypatch):
    installed = (ROOT / "scripts" / "setup-env").read_text().split()
    assert set(command.partition("apt install")[2].split()) <= set(installed)


# The first match decides. What is not simply run would install software, or take minutes.
CHECKS = {
    r"^make ": lambda command, _: run(f"{command} --dry-run"),
    r"^sudo apt install ": names_packages_that_ci_installs,
    r"^pip ": lambda command, _: run(f"python -m {command} --help"),
    r"python (bench/|-m conformance|-m torch_ext check --full$)": parse_only,
    r"^(\w+=\S+ )*(\.venv/bin/)?(python|torchrun) ": run,
}


@pytest.mark.parametrize("command", sorted(set(COMMANDS)))
def test_a_command(command, checkout, monkeypatch):
    checks = [check for pattern, check in CHECKS.items() if re.search(pattern, command)]
    assert checks, "CHECKS does not say how to check this command"
    checks[0](command, monkeypatch)


def originals_of(snippet):
    if snippet.page == "compile.md":
        normalise = torch.compile(lambda x: x / x.sum(1, keepdim=True))
        return run_and_get_code(normalise, torch.ones(64, 768, device=torch_ext.DEVICE_NAME))[1]
    folder = ROOT / {"glsl": "shaders", "cpp": "csrc"}[snippet.language]
    return [file.read_text() for file in folder.rglob("*.*")]


@pytest.mark.parametrize("snippet", QUOTATIONS, ids=lambda s: f"{s.page}-{s.language}")
def test_glsl_and_cpp_are_true_quotations(snippet):
    originals = "".join("".join(originals_of(snippet)).split())
    for paragraph in snippet.text.split("\n\n"):
        assert "".join(paragraph.split()) in originals


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_lead_to_files(page):
    text = page.read_text()
    links = [page.parent / link for link in re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", text)]
    paths = re.findall(r"`((?:bench|csrc|examples|scripts|shaders|test)/[\w./-]*)`", text)
    assert [file for file in links + [ROOT / path for path in paths] if not file.exists()] == []
