"""Gives the stand-in its public names."""

import sys

import torch

from torch_ext import device, npu
from torch_ext.npu import amp, switches


def install() -> None:
    vars(device).update(
        {name: getattr(switches, name) for name in switches.__all__},
        amp=amp,
        random=device,
        utils=device,  # Ascend defines most of torch.npu there, and programs use both names.
        is_support_inf_nan=lambda: True,
    )
    for method in ("npu_dtype_cast", "npu_format_cast", "npu_format_cast_"):
        setattr(torch.Tensor, method, getattr(npu, method))
    sys.modules["torch_npu"] = npu
    sys.modules["torch_npu.npu"] = sys.modules["torch_npu.npu.utils"] = device
    sys.modules["torch_npu.npu.amp"] = sys.modules["torch.npu.amp"] = amp
