"""Decides, before Inductor lowers a graph, which of its operators stay eager kernels."""

import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch._inductor import inductor_prims, ir
from torch._inductor.custom_graph_pass import CustomGraphModulePass
from torch._inductor.lowering import clone, fallback_handler
from torch._ops import OpOverload
from torch.fx import GraphModule, Node
from torch.fx.node import has_side_effect
from torch.utils import _pytree as pytree

from torch_ext._names import DEVICE_NAME
from torch_ext._native import C
from torch_ext.inductor.functions import FUNCTIONS

aten = torch.ops.aten

_INDEX_PUTS = {aten.index_put, aten._unsafe_index_put}
_HOST_MOVES = {aten.copy_.default, torch.ops.prims.convert_element_type.default}
# The eager kernels add whole rows, in every dtype and in a fixed order.
_ACCUMULATING = {
    aten.scatter_add,
    aten.scatter_reduce,
    aten.index_add,
    aten._unsafe_masked_index_put_accumulate,
}
# These loop long, take operands of mixed types, or depend on the bits of a half.
_NOT_GENERATED = {
    aten.frexp,
    aten.i0,
    aten.igamma,
    aten.igammac,
    aten.ldexp,
    aten.nextafter,
    aten.polygamma,
}


def _tensors(node: Node) -> list[torch.Tensor]:
    return [x for x in pytree.tree_leaves(node.meta.get("val")) if isinstance(x, torch.Tensor)]


def _on_device(node: Node) -> bool:
    return any(tensor.device.type == DEVICE_NAME for tensor in _tensors(node))


def _is_host_scalar(node: Node) -> bool:
    tensors = _tensors(node)
    return bool(tensors) and all(tensor.is_cpu and tensor.dim() == 0 for tensor in tensors)


def _stays_eager(node: Node, target: OpOverload) -> bool:
    packet, name = target.overloadpacket, target._opname
    names = (argument.name for argument in target._schema.arguments)
    given = dict(zip(names, node.args, strict=False)) | dict(node.kwargs)
    if packet in _INDEX_PUTS or packet is aten.scatter:
        return bool(given.get("accumulate") or given.get("reduce"))
    if packet in (aten.argmax, aten.argmin):
        # Inductor reorders the dimensions that it reduces, which would change the position.
        return given.get("dim") is None and _tensors(node.all_input_nodes[0])[0].dim() > 1
    if name.startswith("special_"):
        return name.removeprefix("special_") not in FUNCTIONS
    return packet in _ACCUMULATING or packet in _NOT_GENERATED


def _is_elementwise(target: OpOverload) -> bool:
    return (
        torch.Tag.pointwise in target.tags
        or target is inductor_prims.fma
        or target._opname.startswith("_foreach_")
    )


def _lowering(function: Callable[..., Any], eager: Callable[..., Any]) -> Callable[..., Any]:
    """A node's target that takes Inductor's own tensors. `eager` says what it gives."""
    target = functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))
    vars(target).update(
        _inductor_lowering_function=True, _inductor_lowering_output_metadata_fn=eager
    )
    return target


def _seen_from(scalar: ir.TensorBox, device: torch.device) -> Any:
    return ir.Pointwise.create(
        device=device, dtype=scalar.get_dtype(), inner_fn=scalar.make_loader(), ranges=[]
    )


def _copy(destination: ir.TensorBox, source: ir.TensorBox, non_blocking: bool = False) -> Any:
    ir.InplaceCopyFallback.create(destination, source)
    return destination


def _index_put(x: ir.TensorBox, indices: list[Any], values: Any, accumulate: bool) -> Any:
    # The copy fuses with what makes x, which is usually a gradient's zeros.
    result = clone(x)
    ir.IndexPutFallback(aten.index_put_.default, result, indices, values, accumulate)
    return result


_SEEN_FROM = _lowering(_seen_from, lambda scalar, device: scalar.new_empty((), device=device))
_COPY = has_side_effect(_lowering(_copy, aten.copy_.default))


@functools.cache
def _eager(target: OpOverload) -> Callable[..., Any]:
    """Later passes leave this target alone. They would make some in-place, with no fallback."""
    if target is aten.copy_.default:
        return _COPY
    if target.overloadpacket in _INDEX_PUTS:
        return _lowering(_index_put, target)
    return _lowering(fallback_handler(target, add_to_fallback_set=False), target)


def _read_host_scalars(node: Node) -> None:
    """Inductor would compute `cpu_scalar * x` on the device of its first operand."""
    device = _tensors(node)[0].device
    for scalar in filter(_is_host_scalar, node.all_input_nodes):
        with node.graph.inserting_before(node):
            seen = node.graph.call_function(_SEEN_FROM, (scalar, device))
        value = scalar.meta["val"]
        with value.fake_mode:
            seen.meta["val"] = value.new_empty((), device=device)
        node.replace_input_with(scalar, seen)


def _is_host_arithmetic(node: Node, target: OpOverload) -> bool:
    """An optimizer's step count and the like need no C++ compiler, and no work for each element."""
    computes = _is_elementwise(target) or target in _HOST_MOVES
    return (
        computes
        and _is_host_scalar(node)
        and all(map(_is_host_scalar, filter(_tensors, node.all_input_nodes)))
    )


@functools.cache
def fingerprint() -> str:
    """All that generated code depends on. Its launches are planned when it runs."""
    sources = [path.read_text() for path in sorted(Path(__file__).parent.glob("*.py"))]
    devices = C.describe_physical_devices() if C.device_count() else []
    limits = [(device["capabilities"], device["max_range"]) for device in devices]
    visible = os.environ.get("TORCH_EXT_VISIBLE_DEVICES")  # Says whose limits an index has.
    return hashlib.sha256(repr((sources, C.shader_files(), limits, visible)).encode()).hexdigest()


class PrepareGraph(CustomGraphModulePass):
    def __call__(self, gm: GraphModule) -> None:
        for node in list(gm.graph.nodes):
            target = node.target
            if not isinstance(target, OpOverload):
                continue
            on_device = _on_device(node)
            if _stays_eager(node, target) if on_device else _is_host_arithmetic(node, target):
                node.target = _eager(target)
            elif on_device and _is_elementwise(target):
                _read_host_scalars(node)

    def uuid(self) -> str:
        """Inductor's caches key on this."""
        return fingerprint()
