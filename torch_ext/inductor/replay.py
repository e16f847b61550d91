"""mode="reduce-overhead": captures what Inductor has compiled, and replays it.

A capture is valid for certain sizes and addresses of the inputs, and is made when a call repeats
those of an earlier one. An input whose address keeps changing is copied to a fixed place instead.
"""

import logging
import threading
import weakref
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import getitem, itemgetter
from typing import Any, TypeAlias, cast

import torch
from torch._inductor.graph import GraphLowering
from torch._inductor.utils import get_first_incompatible_cudagraph_node, output_node

from torch_ext import graphs
from torch_ext._native import C

# It empties the list, so that inputs are freed early.
Call: TypeAlias = Callable[[list[Any]], Sequence[Any]]

_MOST_REMEMBERED = 64
# The first steps of a training loop move most addresses once or twice.
_MOVES_BEFORE_COPYING = 3

_log = logging.getLogger(__name__)
_all_captures: "weakref.WeakSet[_Captures]" = weakref.WeakSet()


@dataclass(frozen=True)
class Signature:
    """The lists hold places among a call's inputs or outputs."""

    device: int
    numbers: list[int]
    dynamic: list[int]  # Tensors whose sizes or strides vary.
    never_copied: list[int]  # They are written, or read beyond their own elements.
    visible: list[int]  # Outputs that go to the user, and not to autograd.


def replay_statements(graph: GraphLowering) -> list[str]:
    """The end of a generated module, which makes its `call` replay if it can."""
    module = cast(torch.fx.GraphModule, graph.module)
    placeholders = module.graph.find_nodes(op="placeholder")
    inputs = [node.meta.get("val") for node in placeholders]
    if (
        len(graph.device_types) != 1
        or len(graph.device_idxs) != 1
        or not all(isinstance(x, torch.Tensor | torch.SymInt | int) for x in inputs)
        or get_first_incompatible_cudagraph_node(module)
    ):
        _log.warning("Not replayed: the graph uses the CPU, or does what a capture cannot hold.")
        return []
    visible = output_node(module).meta.get("user_visible_output_idxs", [])
    restrided = [k for k, node in enumerate(placeholders) if _is_restrided(node)]
    signature = Signature(
        device=next(iter(graph.device_idxs)),
        numbers=[k for k, x in enumerate(inputs) if not isinstance(x, torch.Tensor)],
        dynamic=[k for k, x in enumerate(inputs) if _is_dynamic(x)],
        never_copied=sorted(
            {*graph.mutated_input_idxs, *(graph.bw_donated_idxs or ()), *restrided}
        ),
        visible=[] if graph.is_backward else list(visible),
    )
    return [f"from {__name__} import Replayer, Signature", f"call = Replayer(call, {signature})"]


def _is_restrided(node: torch.fx.Node) -> bool:
    """Whether `as_strided` takes it or a view of it, and so can reach all of its storage."""
    views = (x for x in node.users if x.target is getitem or getattr(x.target, "is_view", False))
    return any("as_strided" in str(x.target) for x in node.users) or any(map(_is_restrided, views))


def _is_dynamic(example: object) -> bool:
    return isinstance(example, torch.Tensor) and example._has_symbolic_sizes_strides


def _is_static(tensor: torch.Tensor) -> bool:
    is_marked = getattr(tensor, "_dynamo_static_input_type", None) is not None
    return is_marked or isinstance(tensor, torch.nn.Parameter)


def _span(tensor: torch.Tensor) -> torch.Tensor:
    """The memory from the first element to the last, which can be copied whatever the strides."""
    last = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    return tensor.as_strided([last + 1 if tensor.numel() else 0], [1])


def _storage_of(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def _maker_of_view(view: torch.Tensor, inputs: list[Any], owner: int) -> Call:
    """Gives a function that makes the same view of another call's inputs."""
    if view.dtype != inputs[owner].dtype:
        raise NotImplementedError("An output views an input as another dtype.")
    layout, shift = (
        (view.shape, view.stride()),
        view.storage_offset() - inputs[owner].storage_offset(),
    )
    return lambda others: others[owner].as_strided(*layout, others[owner].storage_offset() + shift)


class _Capture:
    def __init__(
        self,
        call: Call,
        signature: Signature,
        inputs: list[Any],
        copied: list[int],
        pool: graphs.Pool,
    ) -> None:
        self._graph, self._copied, inputs = graphs.Graph(), list(copied), list(inputs)
        with torch.accelerator.device_index(signature.device), graphs.graph(self._graph, pool):
            for k in copied:
                inputs[k] = inputs[k].new_empty_strided(inputs[k].shape, inputs[k].stride())
            self._outputs = list(call(list(inputs)))
        self._copies = [_span(inputs[k]) for k in copied]

        tensors = {k: x for k, x in enumerate(inputs) if torch.is_tensor(x)}
        places = {id(x): k for k, x in tensors.items()}
        owners = {_storage_of(x): k for k, x in tensors.items()}
        self._from_inputs: dict[int, Call] = {}
        lent = {}
        for place, output in enumerate(self._outputs):
            if not torch.is_tensor(output):
                continue
            self._outputs[place] = None
            if id(output) in places:
                self._from_inputs[place] = itemgetter(places[id(output)])
            elif (owner := owners.get(_storage_of(output))) is not None:
                self._from_inputs[place] = _maker_of_view(output, inputs, owner)
            else:
                lent[place] = output
        self._lent = list(lent)
        given = [k for k, place in enumerate(lent) if place in signature.visible]
        self.loan = C.Loan(list(lent.values()), given)

    def replay(self, inputs: list[Any]) -> list[Any]:
        if self._copied:
            pairs = zip(self._copied, self._copies, strict=True)
            spans = [inputs[k].as_strided(copy.shape, [1]) for k, copy in pairs]
            torch._foreach_copy_(self._copies, spans)
        self._graph.replay()
        outputs = self._outputs.copy()
        for place, tensor in zip(self._lent, self.loan.lend(), strict=True):
            outputs[place] = tensor
        for place, make in self._from_inputs.items():
            outputs[place] = make(inputs)
        inputs.clear()
        return outputs


class _Captures:
    """The captures of one function for one thread and stream. They share a memory pool."""

    def __init__(self, call: Call, signature: Signature) -> None:
        self._call, self._signature = call, signature
        self.forget()
        _all_captures.add(self)

    def forget(self) -> None:
        self._pool = graphs.graph_pool_handle()
        self._known: OrderedDict[tuple[object, ...], _Capture | None] = OrderedDict()
        self._last: _Capture | None = None
        self._copied: list[int] = []
        self._addresses: dict[int, int] = {}  # Of the inputs that are used in place.
        self._moves: Counter[int] = Counter()

    def find(self, inputs: list[Any]) -> _Capture | None:
        """The capture for these inputs, ready to replay. None the first time that they come."""
        if self._last:
            self._last.loan.recall()
        key = self._key(inputs)
        if key not in self._known:
            self._note_moves(inputs)
            self._known[self._key(inputs)] = None
            if len(self._known) > _MOST_REMEMBERED:
                self._known.popitem(last=False)
            return None
        self._known.move_to_end(key)
        self._last = self._known[key] = self._known[key] or _Capture(
            self._call, self._signature, inputs, self._copied, self._pool
        )
        return self._last

    def _key(self, inputs: list[Any]) -> tuple[object, ...]:
        return (
            *[inputs[k] for k in self._signature.numbers],
            *[(inputs[k].shape, inputs[k].stride()) for k in self._signature.dynamic],
            *[inputs[k].data_ptr() for k in self._addresses],
        )

    def _note_moves(self, inputs: list[Any]) -> None:
        for k, x in enumerate(inputs):
            if not torch.is_tensor(x) or k in self._copied:
                continue
            self._moves[k] += self._addresses.get(k, x.data_ptr()) != x.data_ptr()
            self._addresses[k] = x.data_ptr()
            may_copy = k not in self._signature.never_copied and not _is_static(x)
            if may_copy and self._moves[k] >= _MOVES_BEFORE_COPYING:
                self._copied.append(k)
                del self._addresses[k]
                self._known.clear()


def forget_captures() -> None:
    """Inductor keeps every module that it has generated, so their pools would never be freed."""
    for captures in list(_all_captures):
        captures.forget()


class Replayer(threading.local):
    """Takes the place of a generated module's `call`."""

    def __init__(self, call: Call, signature: Signature) -> None:
        self._call, self._device = call, signature.device
        self._by_stream: dict[int, _Captures] = defaultdict(lambda: _Captures(call, signature))
        self._has_failed = False

    def __call__(self, inputs: list[Any]) -> Sequence[Any]:
        capture = None
        if not (self._has_failed or C.is_capturing(self._device)):
            stream = torch.accelerator.current_stream(self._device)
            try:
                capture = self._by_stream[stream.stream_id].find(inputs)
            except RuntimeError as error:
                self._has_failed = True
                _log.warning("Not replayed: %s", error)
        return capture.replay(inputs) if capture else self._call(inputs)
