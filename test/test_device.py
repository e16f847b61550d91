import pytest
import torch

from torch_ext import DEVICE_NAME, device

pytestmark = pytest.mark.core


def test_the_dtypes_follow_the_capabilities():
    has = device.get_device_properties().capabilities
    dtypes = torch.accelerator.get_device_capability()["supported_dtypes"]
    assert {torch.bool, torch.int64, torch.bfloat16, torch.complex64} <= dtypes
    assert (torch.float64 in dtypes) == has["float64"] and torch.qint8 not in dtypes
    assert device.is_bf16_supported()
    assert device.is_bf16_supported(including_emulation=False) == has["bfloat16_matrix"]


def test_every_way_to_name_the_device():
    x = torch.empty(1, device=DEVICE_NAME)
    for name in (None, 0, -1, DEVICE_NAME, f"{DEVICE_NAME}:0", x.device):
        assert device.current_stream(name).device == x.device
        assert device.memory_allocated(device=name) == torch.accelerator.memory_allocated() > 0
    for owner in (x, x.untyped_storage(), x.cpu()):
        with device.device_of(owner):
            assert device.current_device() == x.device.index
