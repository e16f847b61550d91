"""Tells torch.distributed that gloo serves the device. csrc/ops/collectives.cpp makes it so."""

import atexit

from torch.distributed import Backend

from torch_ext._native import C


def offer_gloo(device_name: str) -> None:
    Backend.backend_capability[Backend.GLOO].append(device_name)
    Backend.default_device_backend_map[device_name] = Backend.GLOO
    atexit.register(C.outwait_collectives)
