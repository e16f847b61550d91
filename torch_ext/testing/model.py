"""compare_with_cpu: every operator of a program against the CPU, on the same inputs."""

import contextlib
import dataclasses
import site
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from torch_ext._names import DEVICE_NAME
from torch_ext.testing.arguments import CPU, Mover, describe_call
from torch_ext.testing.run import leaves_of
from torch_ext.testing.values import Tolerance, as_tensor

_LIBRARIES = (
    Path(torch.__file__).parent,
    Path(__file__).parents[1],
    sysconfig.get_path("stdlib"),
    site.getusersitepackages(),
    *site.getsitepackages(),
)

# Their results are uninitialised or are not numbers, or they exist to manage the device.
_UNCOMPARABLE = ("empty", "new_empty", "resize_", "set_", "record_stream", "is_pinned", "_pin")


@dataclasses.dataclass(frozen=True)
class Divergence:
    operator: str
    call: str
    problem: str
    source: str
    """The user's line. In the backward pass, the line that ran the forward operator."""
    backward: str | None
    """The autograd node that was running, if any."""

    def __str__(self) -> str:
        during = f", in {self.backward}" if self.backward else ""
        return f"{self.call} diverges from the CPU{during}\n  {self.source}\n  {self.problem}"


@dataclasses.dataclass
class Report:
    checked: int = 0
    divergences: list[Divergence] = dataclasses.field(default_factory=list)
    skipped: set[str] = dataclasses.field(default_factory=set)
    """Operators that are random, leave memory uninitialised, or that the CPU does not have."""

    @property
    def first(self) -> Divergence | None:
        return self.divergences[0] if self.divergences else None

    def __str__(self) -> str:
        summary = f"{len(self.divergences)} of {self.checked} operator calls diverge from the CPU."
        return f"{summary} The first:\n{self.first}" if self.first else summary


@contextlib.contextmanager
def compare_with_cpu(**tolerance: Any) -> Iterator[Report]:
    """Repeats each of the block's device operators on the CPU. Takes Tolerance's options.

    The block goes on with the device's results, so one wrong operator is reported alone.
    """
    checker = _Checker(Tolerance(**tolerance))
    # Anomaly mode makes each autograd node remember the stack that created it.
    with torch.autograd.set_detect_anomaly(True, check_nan=False), checker:
        yield checker.report


class _Checker(TorchDispatchMode):
    def __init__(self, tolerance: Tolerance) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.tolerance = tolerance
        self.report = Report()

    def __torch_dispatch__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        inputs = leaves_of(args, "args") | leaves_of(kwargs, "kwargs")
        if func.is_view or not any(map(_is_on_device, inputs.values())):
            return func(*args, **kwargs)
        if not _is_repeatable(func):
            self.report.skipped.add(str(func))
            return func(*args, **kwargs)

        mover = Mover(CPU)
        cpu_args, cpu_kwargs = mover.move(args, "args"), mover.move(kwargs, "kwargs")
        result = func(*args, **kwargs)
        try:
            with torch.no_grad():
                expected = leaves_of(func(*cpu_args, **cpu_kwargs), "result") | mover.tensors
        except NotImplementedError:
            self.report.skipped.add(str(func))
            return result
        except Exception as error:
            problem: str | None = f"the CPU raised {error!r}"
        else:
            problem = self._first_problem(leaves_of(result, "result") | inputs, expected)
        self.report.checked += 1
        if problem:
            call = describe_call(func, args, kwargs)
            self.report.divergences.append(Divergence(str(func), call, problem, *_origin()))
        return result

    def _first_problem(self, actual: dict[str, Any], expected: dict[str, Any]) -> str | None:
        for label, model in expected.items():
            if model is None or actual.get(label) is None:
                continue  # A backward operator may leave out or fill a gradient that nobody wants.
            got, want = as_tensor(actual[label]), as_tensor(model)
            if got.dtype != want.dtype:
                return f"{label}: dtype {got.dtype}, expected {want.dtype}"
            if problem := self.tolerance.mismatch(got, want):
                return f"{label}: {problem}"
        return None


def _is_on_device(value: object) -> bool:
    return getattr(getattr(value, "device", value), "type", None) == DEVICE_NAME


def _is_repeatable(func: Any) -> bool:
    name = func.overloadpacket.__name__
    is_random = torch.Tag.nondeterministic_seeded in func.tags
    return not (is_random or name.startswith(_UNCOMPARABLE) or "overrideable" in name)


def _origin() -> tuple[str, str | None]:
    """The innermost line outside the libraries, and the running autograd node's name."""
    node: Any = torch._C._current_autograd_node()
    stack = (node and node.metadata.get("traceback_")) or traceback.format_stack()
    frames = [frame.strip() for frame in stack]
    users = [f for f in frames if not f.startswith(tuple(f'File "{path}/' for path in _LIBRARIES))]
    return (users or frames)[-1], node.name() if node else None
