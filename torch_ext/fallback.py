"""Watching and forbidding the CPU fallback."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch_ext._native import C


def fallback_counts() -> dict[str, int]:
    """How often each operator has run on the CPU so far in this process."""
    return C.fallback_counts()


@contextmanager
def strict(enabled: bool = True) -> Iterator[None]:
    """Make a fallback raise NotImplementedError, on every thread, autograd's included."""
    previous = C.set_strict(enabled)
    try:
        yield
    finally:
        C.set_strict(previous)
