import pytest
import torch

from torch_ext.testing import DEVICE


def test_checkpoints_cross_device_names(run_script, tmp_path):
    torch.save(torch.arange(6.0, device=DEVICE)[2:], tmp_path / "ours.pt")
    run_script(
        """
        import torch, torch_ext
        x = torch.load("ours.pt")
        assert (str(x.device), x.tolist()) == ("vk:0", [2, 3, 4, 5])
        assert torch.load("ours.pt", map_location="privateuseone").device == x.device
        torch.save(x, "zip.pt")
        torch.save(x, "legacy.pt", _use_new_zipfile_serialization=False)
        """,
        TORCH_EXT_DEVICE_NAME="vk",
    )
    for name in ("zip.pt", "legacy.pt"):
        x = torch.load(tmp_path / name)
        assert (x.device.type, x.tolist()) == (DEVICE.type, [2, 3, 4, 5])
    assert torch.load(tmp_path / "zip.pt", map_location={"vk:0": "cpu"}).is_cpu


@pytest.mark.parametrize(("location", "error"), [("cpuu", "know how"), ("vk:99", "device_count")])
def test_a_location_that_does_not_exist_is_refused(tmp_path, location, error):
    torch.save(torch.ones(1), tmp_path / "x.pt")
    with pytest.raises(RuntimeError, match=error):
        torch.load(tmp_path / "x.pt", map_location=location)
