"""Leaves a function that selects or orders streams to eager mode.

Inductor switches only among CUDA's streams, and may drop a wait or move it ahead of its work.
"""

import functools
import logging
from typing import Any

import torch
from torch._dynamo.exc import SkipFrame
from torch._inductor import compile_fx
from torch.fx import GraphModule, Node

from torch_ext._names import DEVICE_NAME

_log = logging.getLogger(__name__)


def _uses_streams(node: Node) -> bool:
    """Each version of Dynamo shows it in another of these ways."""
    given = (x.meta.get("example_value") for x in node.all_input_nodes)
    name = str(node.target) if node.op == "call_function" else ""
    return (
        "stream" in node.meta.get("custom", {})
        or any(isinstance(x, torch.Stream | torch.Event) for x in given)
        or (name.startswith("streams.") and not name.startswith("streams.synchronize"))
    )


def _is_on_device(node: Node) -> bool:
    value = node.meta.get("example_value")
    return isinstance(value, torch.Tensor | torch.Stream) and value.device.type == DEVICE_NAME


def skip_functions_with_streams() -> None:
    compile_graph = compile_fx.compile_fx

    @functools.wraps(compile_graph)
    def compile_or_skip(model_: GraphModule, *args: Any, **kwargs: Any) -> Any:
        graphs = [module.graph for module in model_.modules() if isinstance(module, GraphModule)]
        nodes = [node for graph in graphs for node in graph.nodes]
        if any(map(_is_on_device, nodes)) and any(map(_uses_streams, nodes)):
            _log.warning("Not compiled: the function selects or orders streams.")
            raise SkipFrame("It uses streams.")
        return compile_graph(model_, *args, **kwargs)

    compile_fx.compile_fx = compile_or_skip
