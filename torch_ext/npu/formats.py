"""Ascend's memory formats. Here a format is only a label on a storage, which views share."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any
from weakref import WeakKeyDictionary

import torch


class Format(IntEnum):
    UNDEFINED = -1
    NCHW = 0
    NHWC = 1
    ND = 2
    NC1HWC0 = 3
    FRACTAL_Z = 4
    NC1HWC0_C04 = 12
    HWCN = 16
    NDHWC = 27
    FRACTAL_NZ = 29
    NCDHW = 30
    NDC1HWC0 = 32
    FRACTAL_Z_3D = 33
    NC = 35
    NCL = 47
    FRACTAL_NZ_C0_16 = 50
    FRACTAL_NZ_C0_32 = 51
    FRACTAL_NZ_C0_2 = 52
    FRACTAL_NZ_C0_4 = 53
    FRACTAL_NZ_C0_8 = 54


_DEFAULT_BY_RANK = {4: Format.NCHW, 5: Format.NCDHW}
_labels: WeakKeyDictionary[torch.UntypedStorage, Format] = WeakKeyDictionary()


def _storage_of(tensor: torch.Tensor) -> torch.UntypedStorage:
    if tensor.device.type != "npu":
        raise RuntimeError(f"Only an npu tensor has a format, and this one is on {tensor.device}")
    return tensor.untyped_storage()


def _format_of(model: int | torch.Tensor) -> Format:
    return get_npu_format(model) if isinstance(model, torch.Tensor) else Format(model)


def get_npu_format(tensor: torch.Tensor) -> Format:
    return _labels.get(_storage_of(tensor), _DEFAULT_BY_RANK.get(tensor.dim(), Format.ND))


def npu_format_cast(tensor: torch.Tensor, acl_format: int | torch.Tensor) -> torch.Tensor:
    """A copy in the given format or in another tensor's; `tensor` itself if it has that one."""
    wanted = _format_of(acl_format)
    if get_npu_format(tensor) != wanted:
        tensor = tensor.clone(memory_format=torch.contiguous_format)
    return npu_format_cast_(tensor, wanted)


def npu_format_cast_(tensor: torch.Tensor, acl_format: int | torch.Tensor) -> torch.Tensor:
    """Relabels `tensor`. Given another tensor, takes that one's values instead, as Ascend does."""
    if isinstance(acl_format, torch.Tensor):
        return tensor.copy_(acl_format)
    _labels[_storage_of(tensor)] = Format(acl_format)
    return tensor


def empty_with_format(
    size: Sequence[int], *, acl_format: int = Format.ND, device: Any = "npu", **options: Any
) -> torch.Tensor:
    return npu_format_cast_(torch.empty(size, device=device, **options), acl_format)
