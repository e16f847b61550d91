"""`python -m torch_ext info`: the devices and their capabilities."""

import argparse
import sys

import torch

from torch_ext import DEVICE_NAME, device
from torch_ext._native import C


def _size(count: int) -> str:
    return f"{count / 2**30:.1f} GiB" if count >= 2**29 else f"{count / 2**20:.1f} MiB"


def describe(index: int) -> str:
    has = device.get_device_properties(index)
    on = [name for name, present in has.capabilities.items() if present]
    off = [name for name, present in has.capabilities.items() if not present]
    tensor_cores = "" if has.capabilities["cooperative_matrix"] else " (tensor cores are off)"
    return "\n".join(
        [
            f"{DEVICE_NAME}:{index}  {has.name}",
            f"  driver    {has.driver}, Vulkan {has.vulkan_version}"
            + (", software" if has.is_software else ""),
            f"  memory    {_size(has.total_memory)}, {_size(has.max_allocation)} in one tensor, "
            f"{_size(has.max_range)} of it in one launch",
            f"  limits    subgroups of {has.subgroup_size}, {has.max_push_bytes} push bytes, "
            f"{has.queues} queue{'s' * (has.queues > 1)}",
            f"  has       {', '.join(on) or 'nothing optional'}",
            f"  lacks     {', '.join(off) or 'nothing'}{tensor_cores}",
        ]
    )


def show() -> bool:
    """Print the report, or why there is no device. True if there is one."""
    print(f"PyTorch {torch.__version__}")
    try:
        device.init()
    except RuntimeError as problem:
        print(problem, file=sys.stderr)
        return False
    for index in range(device.device_count()):
        print(describe(index))
    print("Choices for TORCH_EXT_VISIBLE_DEVICES:")
    for index, found in enumerate(C.describe_physical_devices()):
        unusable = f"; unusable without {found['missing']}" if found["missing"] else ""
        print(f"  {index}  {found['name']}, {found['driver']}{unusable}")
    return True


def main(arguments: list[str]) -> int:
    argparse.ArgumentParser("python -m torch_ext info", description=__doc__).parse_args(arguments)
    return 0 if show() else 1
