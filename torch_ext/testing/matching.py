"""assert_matches_cpu: one call on the device against the same call on the CPU."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

import numpy as np
import torch
from torch.utils import _pytree as pytree

from torch_ext.device import get_device_properties
from torch_ext.testing.arguments import CPU, DEVICE, describe_call, names_of, shares_storage
from torch_ext.testing.run import Run
from torch_ext.testing.values import Tolerance, as_tensor, largest_error

_DOUBLES = (torch.float64, torch.complex128)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Matcher(Tolerance):
    """Call it as `assert_matches_cpu(fn, *args, **kwargs)`. Every argument goes to `fn`.

    Options go to `using`: `assert_matches_cpu.using(ulps=1)(torch.exp, x)`. Beside Tolerance's:

    in_float64: take the expected values from a CPU run in double precision.
    cpu_errors: with in_float64 or reference, also allow this many times the CPU's largest error.
    reference: take the results' values from this function, called with NumPy arrays.
    gradients: also compare the gradients of the arguments that require one, or else of all.
    raises: True or an exception type if the call must fail, False if it must not. With None,
        the two sides only have to agree.
    layout: compare strides, and which results are views of which arguments.
    allow_fallback: accept operators that run on the CPU.
    """

    in_float64: bool = False
    cpu_errors: float = 0
    reference: Callable[..., Any] | None = None
    gradients: bool = False
    raises: type[Exception] | bool | None = None
    layout: bool = True
    allow_fallback: bool = False

    def using(self, **options: Any) -> Self:
        return dataclasses.replace(self, **options)

    def __call__(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
        __tracebackhide__ = True
        cpu = Run(fn, args, kwargs, CPU, gradients=self.gradients)
        device = Run(fn, args, kwargs, DEVICE, gradients=self.gradients)
        problems = list(self._outcome_problems(device, cpu))
        if not problems and cpu.error:
            problems += _damage(device, cpu, spare_views=False)
        elif not problems:
            problems += self._value_problems(device, cpu, self._expected(cpu, fn, args, kwargs))
            problems += _damage(device, cpu, spare_views=True)
            if all(tensor.is_cpu for tensor in device.tensors()):
                problems.append("no argument or result is on the device; pass device=DEVICE")
        if problems:
            lines = [f"{describe_call(fn, args, kwargs)} does not match the CPU:", *problems]
            raise AssertionError("\n  ".join(lines)) from device.error or cpu.error

    def over(
        self, fn: Callable[..., Any], cases: Iterable[tuple[Any, ...]], /, **kwargs: Any
    ) -> None:
        """Checks `fn(*case, **kwargs)` for each case."""
        __tracebackhide__ = True
        cases = list(cases)
        if not cases:
            raise ValueError("There are no cases to check")
        for case in cases:
            self(fn, *case, **kwargs)

    def _outcome_problems(self, device: Run, cpu: Run) -> Iterator[str]:
        if type(device.error) is not type(cpu.error):
            yield f"the device raised {device.error!r}, and the CPU {cpu.error!r}"
        elif self.raises is False and cpu.error:
            yield f"both sides raised {cpu.error!r}"
        elif self.raises and not isinstance(
            cpu.error, Exception if self.raises is True else self.raises
        ):
            yield f"both sides raised {cpu.error!r}, which is not the expected error"
        if device.fallbacks and not (self.allow_fallback or _lacks_precision_for(cpu)):
            yield f"fell back to the CPU for {', '.join(device.fallbacks)}"

    def _expected(
        self, cpu: Run, fn: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> dict[str, Any]:
        source = cpu
        if self.in_float64:
            source = Run(fn, args, kwargs, CPU, gradients=self.gradients, widen=True)
            if source.error:
                raise source.error
        expected = source.arguments | source.results
        if self.reference:
            arrays = Run(_on_arrays(self.reference), args, kwargs, CPU, widen=self.in_float64)
            if arrays.error:
                raise arrays.error
            if not arrays.results.keys() <= cpu.results.keys():
                raise ValueError(f"The reference gives {[*arrays.results]}, not {[*cpu.results]}")
            expected |= arrays.results
        return expected

    def _value_problems(self, device: Run, cpu: Run, expected: dict[str, Any]) -> Iterator[str]:
        if list(device.results) != list(cpu.results):
            yield f"returned {list(device.results)}, expected {list(cpu.results)}"
            return
        models = cpu.results | cpu.arguments
        for label, actual in (device.results | device.arguments).items():
            model = models[label]
            if isinstance(actual, torch.Tensor) and isinstance(model, torch.Tensor):
                problem = self._form_problem(actual, model, device, cpu)
                wanted = as_tensor(expected[label])
                slack = self.cpu_errors and self.cpu_errors * largest_error(model, wanted)
                problem = problem or self.mismatch(actual, wanted, slack)
            elif type(actual) is type(model) and isinstance(model, float | complex | np.ndarray):
                problem = self.mismatch(as_tensor(actual), as_tensor(expected[label]))
            elif type(actual) is type(model) and actual == expected[label]:
                problem = None
            else:
                problem = f"{actual!r}, expected {expected[label]!r}"
            if problem:
                yield f"{label}: {problem}"

    def _form_problem(
        self, actual: torch.Tensor, model: torch.Tensor, device: Run, cpu: Run
    ) -> str | None:
        properties = {
            "dtype": (actual.dtype, model.dtype),
            "shape": (tuple(actual.shape), tuple(model.shape)),
            "names": (names_of(actual), names_of(model)),
            "requires_grad": (actual.requires_grad, model.requires_grad),
        }
        if self.layout and model.layout == actual.layout == torch.strided and model.numel() > 0:
            properties["strides"] = (_strides(actual), _strides(model))
            # A transfer copies, where the CPU's run of it gives the tensor itself.
            near = [name for name in cpu.storages if device.arguments[name].device == actual.device]
            properties["view of"] = (_views(actual, device, near), _views(model, cpu, near))
        for name, (got, want) in properties.items():
            if got != want:
                return f"{name} {got}, expected {want}"
        return None


def _on_arrays(reference: Callable[..., Any]) -> Callable[..., Any]:
    def as_array(tensor: torch.Tensor) -> Any:
        return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)

    def call(*args: Any, **kwargs: Any) -> Any:
        kwargs.pop("device", None)
        args, kwargs = pytree.tree_map_only(torch.Tensor, as_array, (args, kwargs))
        with np.errstate(all="ignore"):
            return reference(*args, **kwargs)

    return call


def _lacks_precision_for(run: Run) -> bool:
    """Without float64, arithmetic on doubles falls back by design."""
    has_doubles = any(tensor.dtype in _DOUBLES for tensor in run.tensors())
    return has_doubles and not get_device_properties().capabilities["float64"]


def _strides(tensor: torch.Tensor) -> tuple[int | None, ...]:
    """The stride of a dimension of size 1 means nothing."""
    return tuple(tensor.stride(d) if size > 1 else None for d, size in enumerate(tensor.shape))


def _views(tensor: torch.Tensor, run: Run, labels: list[str]) -> list[str]:
    return [
        f"{label} at offset {tensor.storage_offset()}"
        for label in labels
        if shares_storage(tensor, run.storages[label])
    ]


def _damage(device: Run, cpu: Run, spare_views: bool) -> Iterator[str]:
    """Finds writes where the CPU made none: between elements, or anywhere in a failed call."""
    for label, before in cpu.bytes_before.items():
        storage = cpu.storages[label]
        after = device.storages[label].cpu()
        if torch.equal(after, before):
            continue
        damaged = (after != before) & (storage == before)
        if spare_views:
            damaged &= ~_covered(storage, cpu.tensors())
        elif not torch.equal(storage, before):
            continue
        if damaged.any():
            yield f"{label}: byte {int(damaged.nonzero()[0])} of its storage was overwritten"


def _covered(storage: torch.Tensor, tensors: list[torch.Tensor]) -> torch.Tensor:
    """Which of a storage's bytes belong to an element of one of the tensors."""
    covered = torch.zeros(storage.untyped_storage().nbytes(), dtype=torch.bool)
    for x in tensors:
        if shares_storage(x, storage):
            strides = [stride * x.itemsize for stride in x.stride()]
            offset = x.storage_offset() * x.itemsize
            covered.as_strided((*x.shape, x.itemsize), (*strides, 1), offset).fill_(True)
    return covered[: len(storage)]


assert_matches_cpu = Matcher()
