"""One call of a function on one side, and everything that it leaves behind."""

import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from torch.utils import _pytree as pytree

from torch_ext.device import synchronize
from torch_ext.fallback import fallback_counts, strict
from torch_ext.testing.arguments import CPU, Mover, bytes_of

# These come from a mistake in the function itself, which would be the same on both sides.
_MISTAKES = (NameError, AttributeError, ImportError)


def leaves_of(tree: Any, label: str) -> dict[str, Any]:
    leaves, _ = pytree.tree_flatten_with_path(tree)
    return {label + pytree.keystr(path): leaf for path, leaf in leaves}


class Run:
    """Calls `fn` on copies of the arguments. `results` and `arguments` map labels to values."""

    def __init__(
        self,
        fn: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        device: torch.device,
        *,
        gradients: bool = False,
        widen: bool = False,
    ) -> None:
        mover = Mover(device, widen)
        fn, args, kwargs = (
            mover.move(fn, "fn"),
            mover.move(args, "args"),
            mover.move(kwargs, "kwargs"),
        )
        self.arguments = mover.tensors
        self.storages = {
            label: bytes_of(tensor.untyped_storage())
            for label, tensor in self.arguments.items()
            if tensor.layout == torch.strided
        }
        self.bytes_before = {
            label: data.clone() for label, data in self.storages.items() if device == CPU
        }
        self.results: dict[str, Any] = {}
        self.error: Exception | None = None

        inputs = self._differentiable_inputs() if gradients else {}
        counts, default_dtype = Counter(fallback_counts()), torch.get_default_dtype()
        try:
            torch.set_default_dtype(torch.float64 if widen else default_dtype)
            with strict(False), warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".* has no shader for these arguments")
                self.results = leaves_of(fn(*args, **kwargs), "result")
                self._differentiate(inputs)
            if device != CPU:
                synchronize(device)  # A shader's fault is raised at the next wait.
        except _MISTAKES:
            raise
        except Exception as error:
            self.error = error
        finally:
            torch.set_default_dtype(default_dtype)
        self.fallbacks = sorted(Counter(fallback_counts()) - counts)

    def tensors(self) -> list[torch.Tensor]:
        values = (*self.arguments.values(), *self.results.values())
        return [value for value in values if isinstance(value, torch.Tensor)]

    def _differentiable_inputs(self) -> dict[str, torch.Tensor]:
        chosen = {label: x for label, x in self.arguments.items() if x.requires_grad}
        chosen = chosen or {
            label: x.requires_grad_()
            for label, x in self.arguments.items()
            if x.is_floating_point() or x.is_complex()
        }
        if not chosen:
            raise ValueError("gradients=True needs a floating-point tensor among the arguments")
        return chosen

    def _differentiate(self, inputs: dict[str, torch.Tensor]) -> None:
        if not inputs:
            return
        outputs = [y for y in self.results.values() if getattr(y, "requires_grad", False)]
        generator = torch.Generator().manual_seed(0)
        cotangents = [_cotangent(output, generator) for output in outputs]
        found = torch.autograd.grad(outputs, list(inputs.values()), cotangents, allow_unused=True)
        self.results |= {f"gradient of {label}": x for label, x in zip(inputs, found, strict=True)}


def _cotangent(output: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
    """Odd sixteenths, which are never zero and are the same in every precision."""
    parts = (torch.randint(-8, 8, (2, *output.shape), generator=generator) * 2 + 1) / 16
    values = torch.complex(*parts) if output.is_complex() else parts[0]
    return values.to(output.dtype).to(output.device)
