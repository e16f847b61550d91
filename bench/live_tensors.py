"""Counts the memory that a program's tensors need, without what operators use inside."""

import weakref
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


class LiveTensors(TorchDispatchMode):
    """`peak` is the most bytes that the block's results held at once, outside the CPU."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.live = self.peak = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        given = _storages((args, kwargs))
        for address, storage in _storages(result).items():
            if address not in given:
                self._add(storage.nbytes())
                weakref.finalize(storage, self._add, -storage.nbytes())
        return result

    def _add(self, size: int) -> None:
        self.live += size
        self.peak = max(self.peak, self.live)


def _storages(values: object) -> dict[int, torch.UntypedStorage]:
    tensors = [x for x in tree_leaves(values) if isinstance(x, torch.Tensor) and not x.is_cpu]
    return {x.untyped_storage().data_ptr(): x.untyped_storage() for x in tensors}
