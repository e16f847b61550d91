"""Compiled shaders on disk serve the next process, and never give a wrong answer."""

import pytest

PROGRAM = """
import torch, torch_ext
x = torch.arange(4, device=torch_ext.DEVICE_NAME)
assert ((x + x).tolist(), (x * x).tolist(), (-x).tolist()) == (
    [0, 2, 4, 6], [0, 1, 4, 9], [0, -1, -2, -3]
)
"""


@pytest.fixture
def folder(tmp_path):
    """Not beside the script, where Python would take it for the package."""
    (tmp_path / "cache").mkdir()
    return tmp_path / "cache" / "torch_ext"


def test_sound_files_are_used_and_others_replaced(run_script, folder):
    def files_after_a_run():
        run_script(PROGRAM, XDG_CACHE_HOME=folder.parent)
        files = sorted(folder.iterdir())
        return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}

    first = files_after_a_run()
    assert folder.stat().st_mode & 0o777 == 0o700
    kept, flipped, misplaced, *others = first
    damaged = bytearray(first[flipped][0])
    damaged[-40] ^= 1
    flipped.write_bytes(damaged)
    misplaced.write_bytes(first[kept][0])
    for file in others:
        file.write_bytes(first[file][0][:-100])

    second = files_after_a_run()
    assert second[kept] == first[kept]
    assert [text for text, _ in second.values()] == [text for text, _ in first.values()]


def test_a_folder_that_cannot_be_made_does_no_harm(run_script, folder):
    folder.write_text("mine")
    run_script(PROGRAM, XDG_CACHE_HOME=folder.parent)
    assert folder.read_text() == "mine"
