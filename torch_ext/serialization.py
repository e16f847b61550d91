"""Loads checkpoints that were saved while the device had another name."""

import re

import torch
from torch.serialization import STORAGE, default_restore_location, register_package

_AFTER_PYTORCHS_OWN = 100


def _is_another_name(location: str) -> bool:
    if location.partition(":")[0] == "privateuseone":
        return True
    try:
        torch.device(location)
    except RuntimeError:
        # A saved location has an index. Without one, this is a misspelt map_location.
        return re.fullmatch(r"\w+:\d+", location) is not None
    return False


def _restore(storage: STORAGE, location: str) -> STORAGE | None:
    if not _is_another_name(location):
        return None
    _, colon, index = location.partition(":")
    here = torch._C._get_privateuse1_backend_name() + colon + index
    restored: STORAGE = default_restore_location(storage, here)
    return restored


def accept_other_device_names() -> None:
    register_package(_AFTER_PYTORCHS_OWN, lambda storage: None, _restore)
