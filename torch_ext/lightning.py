"""Lightning on the device: `lightning.Trainer(**trainer_arguments())`."""

from typing import Any

import torch
from lightning.pytorch.accelerators import Accelerator
from lightning.pytorch.plugins import MixedPrecision
from lightning.pytorch.strategies import SingleDeviceStrategy

from torch_ext import device as devices
from torch_ext._names import DEVICE_NAME


class VulkanAccelerator(Accelerator):
    def setup_device(self, device: torch.device) -> None:
        devices.set_device(device)

    def teardown(self) -> None:
        devices.empty_cache()

    def get_device_stats(self, device: torch.device | str | int) -> dict[str, Any]:
        return dict(devices.memory_stats(device))

    @staticmethod
    def parse_devices(devices: int | list[int]) -> list[int]:
        return list(range(devices)) if isinstance(devices, int) else devices

    @staticmethod
    def get_parallel_devices(devices: list[int]) -> list[torch.device]:
        return [torch.device(DEVICE_NAME, index) for index in devices]

    @staticmethod
    def auto_device_count() -> int:
        return devices.device_count()

    @staticmethod
    def is_available() -> bool:
        return devices.is_available()

    @staticmethod
    def name() -> str:
        return DEVICE_NAME


def trainer_arguments(precision: str | int = "32-true", index: int = 0) -> dict[str, Any]:
    """What Lightning's Trainer needs to run on device `index`, in one of Lightning's precisions."""
    arguments: dict[str, Any] = {
        "accelerator": VulkanAccelerator(),
        "devices": [index],
        "strategy": SingleDeviceStrategy(torch.device(DEVICE_NAME, index)),
    }
    # Left to itself, Lightning would turn on CUDA's autocast.
    if precision in ("16-mixed", "16", 16):
        return arguments | {"plugins": MixedPrecision("16-mixed", DEVICE_NAME)}
    if precision in ("bf16-mixed", "bf16"):
        return arguments | {"plugins": MixedPrecision("bf16-mixed", DEVICE_NAME)}
    return arguments | {"precision": precision}
