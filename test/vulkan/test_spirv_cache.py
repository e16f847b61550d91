"""Compiled shaders on disk serve the next process, and never give a wrong answer."""

PROGRAM = """
import torch, torch_ext
x = torch.arange(4, device=torch_ext.DEVICE_NAME)
assert ((x + x).tolist(), (x * x).tolist(), (-x).tolist()) == (
    [0, 2, 4, 6], [0, 1, 4, 9], [0, -1, -2, -3]
)
"""


def test_sound_files_are_used_and_others_replaced(run_script, tmp_path):
    def files_after_a_run():
        run_script(PROGRAM, XDG_CACHE_HOME=tmp_path)
        files = sorted((tmp_path / "torch_ext").iterdir())
        return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}

    first = files_after_a_run()
    assert (tmp_path / "torch_ext").stat().st_mode & 0o777 == 0o700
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


def test_a_folder_that_cannot_be_made_does_no_harm(run_script, tmp_path):
    (tmp_path / "torch_ext").write_text("mine")
    run_script(PROGRAM, XDG_CACHE_HOME=tmp_path)
    assert (tmp_path / "torch_ext").read_text() == "mine"
