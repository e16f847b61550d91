"""Introduces the device to PyTorch, once, when the package is imported."""

import atexit
import os

import torch
from torch.utils.backend_registration import (
    generate_methods_for_privateuse1_backend,
    rename_privateuse1_backend,
)

from torch_ext import device
from torch_ext._names import DEVICE_NAME
from torch_ext._native import C
from torch_ext.distributed import offer_gloo
from torch_ext.fake_tensors import describe_layouts
from torch_ext.inductor import register_with_inductor
from torch_ext.printing import format_on_the_host
from torch_ext.recomputation import repeat_random_operators
from torch_ext.serialization import accept_other_device_names

rename_privateuse1_backend(DEVICE_NAME)
torch._register_device_module(DEVICE_NAME, device)
generate_methods_for_privateuse1_backend(for_storage=True)
C.set_strict(os.environ.get("TORCH_EXT_STRICT", "") not in ("", "0"))
atexit.register(C.drain)
accept_other_device_names()
offer_gloo()
C.offer_graphs_to_pytorch()
format_on_the_host()
describe_layouts()
repeat_random_operators()
register_with_inductor()
# transformers looks for kernels on its hub by default, and raises for a device that has none.
os.environ.setdefault("USE_HUB_KERNELS", "0")
if DEVICE_NAME == "npu":
    from torch_ext.npu.install import install

    install()
