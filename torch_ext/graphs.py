"""The device module's capture and replay, shaped like `torch.cuda.graph`. See docs/graphs.md."""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import TypeAlias

import torch

from torch_ext._names import CURRENT
from torch_ext._native import C
from torch_ext.streams import Stream, StreamContext

__all__ = ["Graph", "graph", "graph_pool_handle", "is_current_stream_capturing"]

Pool: TypeAlias = tuple[int, int]

_on_own_stream = threading.RLock()


def graph_pool_handle() -> Pool:
    """A memory pool that several graphs can share."""
    return 0, C.new_graph_pool()


def is_current_stream_capturing() -> bool:
    return C.is_capturing(CURRENT)


class Graph:
    """Recorded commands, with the memory of the tensors that were made while recording them."""

    def __init__(self) -> None:
        self._native = C.Graph()

    def capture_begin(self, pool: Pool | None = None) -> None:
        """Record the current stream's work from now on, instead of running it."""
        self._native.begin(pool[1] if pool else 0)

    def capture_end(self) -> None:
        self._native.end()

    def replay(self) -> None:
        """Run the recorded work on the current stream."""
        self._native.replay()

    def reset(self) -> None:
        """Forget the capture, so that the graph can take another."""
        self._native.reset()

    def pool(self) -> Pool:
        return 0, self._native.pool()


@functools.cache
def _own_stream(index: int) -> torch.Stream:
    # PyTorch's futures and collectives take normal streams, and their work must not be captured.
    return Stream(index, priority=-1)


@contextlib.contextmanager
def graph(
    graph: Graph, pool: Pool | None = None, stream: torch.Stream | None = None
) -> Iterator[None]:
    """Capture a `with` block on a side stream. An exception leaves the graph empty."""
    with (
        _on_own_stream if stream is None else contextlib.nullcontext(),
        StreamContext(stream or _own_stream(C.current_device())),
    ):
        graph.capture_begin(pool)
        try:
            yield
        except BaseException:
            graph.reset()
            raise
        graph.capture_end()
