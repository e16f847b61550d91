"""`torch.npu.amp`: PyTorch's mixed precision, with the device filled in."""

from functools import partial

import torch
from torch.amp import autocast_mode

autocast = partial(torch.autocast, "npu")
custom_fwd = partial(autocast_mode.custom_fwd, device_type="npu")
custom_bwd = partial(autocast_mode.custom_bwd, device_type="npu")


class GradScaler(torch.GradScaler):
    def __init__(
        self,
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        super().__init__("npu", init_scale, growth_factor, backoff_factor, growth_interval, enabled)
