"""Tells torch.distributed that gloo serves the device. csrc/ops/collectives.cpp makes it so."""

import atexit

from torch.distributed import Backend

from torch_ext._names import DEVICE_NAME
from torch_ext._native import C


def _outwait_collectives() -> None:
    if not C.in_forked_child():  # A child has none of their threads.
        C.outwait_collectives()


def offer_gloo() -> None:
    Backend.backend_capability[Backend.GLOO].append(DEVICE_NAME)
    Backend.default_device_backend_map[DEVICE_NAME] = Backend.GLOO
    atexit.register(_outwait_collectives)
