"""Keeps functions that read or change the current stream or device out of compiled graphs."""

from collections.abc import Callable
from typing import Any, TypeVar

from torch._C._dynamo.eval_frame import _FrameAction, _FrameExecStrategy, set_code_exec_strategy

Function = TypeVar("Function", bound=Callable[..., Any])

_SKIP_WITH_CALLEES = _FrameExecStrategy(_FrameAction.SKIP, _FrameAction.SKIP)


def untraced(function: Function) -> Function:
    """Like `torch.compiler.disable`, which would cost every program seconds to import Dynamo.

    A trace would take the current stream for a constant, and drop a switch of stream as unused.
    """
    set_code_exec_strategy(function.__code__, _SKIP_WITH_CALLEES)
    vars(function)["_torchdynamo_disable"] = True
    return function
