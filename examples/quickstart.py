"""A few operators on the device, with the CPU fallback forbidden."""

import torch

import torch_ext

with torch_ext.strict():
    x = torch.logspace(0, 3, 1_000_000, device=torch_ext.DEVICE_NAME)
    print(x.std(), x.floor().not_equal(x).sum())
