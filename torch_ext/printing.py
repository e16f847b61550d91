"""Chooses a printed tensor's notation and column width on the host.

PyTorch would choose them with doubles on the device, which not every GPU has, and wait for it once
per element. The few elements that get printed must come to the host in any case.
"""

from typing import Any

import torch
from torch import _tensor_str

from torch_ext._names import DEVICE_NAME


def format_on_the_host() -> None:
    formatter: Any = _tensor_str._Formatter
    measure = formatter.__init__

    def measure_on_the_host(self: object, shown: torch.Tensor) -> None:
        measure(self, shown.cpu() if shown.device.type == DEVICE_NAME else shown)

    formatter.__init__ = measure_on_the_host
