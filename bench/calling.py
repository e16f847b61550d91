"""The ways to call a case. Each gives the call, or raises where the case has no such form."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from measure import Call
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

Function = Callable[..., Any]
Arguments = tuple[object, ...]


class Operators(TorchDispatchMode):
    """Lists the operators that a block runs, without its views."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.calls: list[tuple[Any, Arguments, dict[str, object], Any]] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if not func.is_view:
            self.calls.append((func, args, kwargs or {}, result))
        return result


def _only_operator(function: Function, arguments: Arguments) -> Any:
    with Operators() as seen:
        function(*arguments)
    (call,) = seen.calls
    return call


def _functional(function: Function, arguments: Arguments, device: str) -> Call:
    return partial(function, *arguments)


def _out(function: Function, arguments: Arguments, device: str) -> Call:
    operator, args, kwargs, result = _only_operator(function, arguments)
    if any(isinstance(x, list) and any(flag is False for flag in x) for x in args):
        raise NotImplementedError(f"{operator} is asked for only some of its results")
    inputs = [(a.name, a.type) for a in operator._schema.arguments]
    for name in operator.overloadpacket.overloads():
        overload = getattr(operator.overloadpacket, name)
        outs = [a.name for a in overload._schema.arguments if a.is_out]
        others = [(a.name, a.type) for a in overload._schema.arguments if not a.is_out]
        if outs and others == inputs:
            given = zip(outs, map(torch.empty_like, tree_leaves(result)), strict=True)
            return partial(overload, *args, **kwargs, **dict(given))
    raise NotImplementedError(f"{operator} has no out= form")


def _in_place(function: Function, arguments: Arguments, device: str) -> Call:
    """Repeated calls move the values, on every backend alike."""
    operator, args, kwargs, _ = _only_operator(function, arguments)
    name = operator.overloadpacket.__name__.removesuffix("_") + "_"
    return partial(getattr(torch.ops.aten, name), *args, **kwargs)


def _autograd(function: Function, arguments: Arguments, device: str) -> Call:
    arguments = tree_map_only(
        Tensor, lambda x: x.detach().requires_grad_(x.is_floating_point()), arguments
    )
    leaves = [x for x in tree_leaves(arguments) if isinstance(x, Tensor) and x.requires_grad]

    def step() -> object:
        result = tree_leaves(function(*arguments))[0]
        return torch.autograd.grad(result, leaves, result.detach(), allow_unused=True)

    return step


def _autocast(function: Function, arguments: Arguments, device: str) -> Call:
    return partial(torch.autocast(device, torch.bfloat16)(function), *arguments)


def _compiled(function: Function, arguments: Arguments, device: str) -> Call:
    """The yardstick stays eager."""
    if device in ("cpu", "cuda"):
        return partial(function, *arguments)
    torch.compiler.reset()
    return partial(torch.compile(lambda *given: function(*given)), *arguments)


WAYS: dict[str, Callable[[Function, Arguments, str], Call]] = {
    "functional": _functional,
    "out=": _out,
    "in-place": _in_place,
    "autograd": _autograd,
    "autocast": _autocast,
    "compiled": _compiled,
}
