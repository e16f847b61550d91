"""Copies of a call's arguments for one side of a comparison."""

import copy
import reprlib
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils import _pytree as pytree

from torch_ext._names import DEVICE_NAME

CPU = torch.device("cpu")
DEVICE = torch.device(DEVICE_NAME)
"""As an argument, this stands for the side that is running, so the CPU's run gets the CPU."""

_WIDER = {
    torch.float16: torch.float64,
    torch.bfloat16: torch.float64,
    torch.float32: torch.float64,
    torch.complex32: torch.complex128,
    torch.complex64: torch.complex128,
}


@dataclass(frozen=True)
class OnCpu:
    """Marks a tensor argument that stays on the CPU in both runs."""

    tensor: torch.Tensor


def names_of(tensor: torch.Tensor) -> tuple[str | None, ...]:
    """Empty for an unnamed tensor, and on a PyTorch without names."""
    return tuple(tensor.names) if hasattr(tensor, "has_names") and tensor.has_names() else ()


def shares_storage(a: torch.Tensor, b: torch.Tensor) -> bool:
    return a.layout == torch.strided and a.untyped_storage() is b.untyped_storage()


def bytes_of(storage: torch.UntypedStorage) -> torch.Tensor:
    return torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)


def describe_call(fn: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
    words = [*map(_describe, args), *(f"{k}={_describe(v)}" for k, v in kwargs.items())]
    return f"{getattr(fn, '__name__', type(fn).__name__)}({', '.join(words)})"


def _describe(value: object) -> str:
    if isinstance(value, OnCpu):
        return f"OnCpu({_describe(value.tensor)})"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_describe, value))}]"
    if not isinstance(value, torch.Tensor):
        return getattr(value, "__name__", None) or reprlib.repr(value)
    text = f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}"
    if value.layout == torch.strided and (value.storage_offset() or not value.is_contiguous()):
        text += f" strides {value.stride()} offset {value.storage_offset()}"
    return text


class Mover:
    """Copies whole storages, so strides, offsets, lazy bits and overlaps all survive.

    With `widen`, floating-point tensors and dtypes become double precision.
    """

    def __init__(self, device: torch.device, widen: bool = False) -> None:
        self._device = device
        self._widen = widen
        self._storages: dict[object, torch.UntypedStorage] = {}
        self._moved: dict[int, torch.Tensor] = {}
        self.tensors: dict[str, torch.Tensor] = {}
        """Each tensor that has been made, by its place among the arguments."""

    def move(self, tree: Any, label: str) -> Any:
        return pytree.tree_map_with_path(
            lambda path, leaf: self._leaf(leaf, label + pytree.keystr(path)),
            tree,
            is_leaf=lambda node: isinstance(node, torch.Size),
        )

    def _leaf(self, leaf: Any, label: str) -> Any:
        if isinstance(leaf, torch.Tensor) and leaf.is_meta:
            return leaf
        if isinstance(leaf, torch.Tensor | OnCpu):
            tensor, device = (leaf.tensor, CPU) if isinstance(leaf, OnCpu) else (leaf, self._device)
            if id(leaf) not in self._moved:
                self._moved[id(leaf)] = self.tensors[label] = self._tensor(tensor, device)
            return self._moved[id(leaf)]
        if isinstance(leaf, torch.nn.Module):
            module = copy.deepcopy(leaf).to(self._device)
            module = module.double() if self._widen else module
            for name, tensor in (*module.named_parameters(), *module.named_buffers()):
                self.tensors[f"{label}.{name}"] = tensor
            return module
        if isinstance(leaf, torch.device | str) and str(leaf).split(":")[0] == DEVICE_NAME:
            return CPU if self._device == CPU else leaf
        if isinstance(leaf, torch.dtype):
            return self._dtype(leaf)
        return leaf

    def _dtype(self, dtype: torch.dtype) -> torch.dtype:
        return _WIDER.get(dtype, dtype) if self._widen else dtype

    def _tensor(self, tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
        dtype = self._dtype(tensor.dtype)
        if tensor.layout != torch.strided:
            moved = tensor.detach().to(device, dtype, copy=True)
            return moved.requires_grad_(tensor.requires_grad)
        storage = tensor.untyped_storage()
        key = (storage._cdata, device, dtype != tensor.dtype and tensor.dtype)
        if key not in self._storages:
            data = bytes_of(storage)
            if dtype != tensor.dtype:
                data = data[: len(data) - len(data) % tensor.itemsize].view(tensor.dtype).to(dtype)
            self._storages[key] = data.to(device, copy=True).untyped_storage()
        moved = torch.empty(0, dtype=dtype, device=device)
        moved.set_(self._storages[key], tensor.storage_offset(), tensor.shape, tensor.stride())
        torch._C._set_conj(moved, tensor.is_conj())
        torch._C._set_neg(moved, tensor.is_neg())
        if names_of(tensor):
            moved.rename_(*names_of(tensor))
        return moved.requires_grad_(tensor.requires_grad)
