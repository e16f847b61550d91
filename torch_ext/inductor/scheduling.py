"""Tells Inductor's scheduler which nodes fit one shader, and generates each group's kernel."""

from collections.abc import Sequence
from typing import Any, cast

import sympy
import torch
from torch._inductor import ir, metrics
from torch._inductor.codegen.common import BackendFeature
from torch._inductor.codegen.simd import SIMDKernel
from torch._inductor.scheduler import BaseSchedulerNode, BaseScheduling, SchedulerNode
from torch._inductor.utils import get_fused_kernel_name, get_kernel_metadata, sympy_product
from torch._inductor.virtualized import V
from torch.utils._ordered_set import OrderedSet

from torch_ext.inductor.calls import IMPORTS, NAME, call_for, max_tensors
from torch_ext.inductor.packing import Packings, dense_across
from torch_ext.inductor.program import Program
from torch_ext.inductor.tracing import is_on_host, real_name, space_of, trace

_MAX_NAME = 64


def _members(*groups: BaseSchedulerNode) -> list[SchedulerNode]:
    return [cast(SchedulerNode, node) for group in groups for node in group.get_nodes()]


def _space(nodes: list[SchedulerNode]) -> tuple[sympy.Expr, sympy.Expr]:
    return space_of(max(nodes, key=lambda node: node.is_reduction()))


def _fits(node: SchedulerNode, rows: sympy.Expr, positions: sympy.Expr) -> bool:
    if space_of(node) in ((rows, positions), (rows, 1)):
        return True
    elements = V.graph.sizevars.simplify(rows * positions)
    return space_of(node) == (elements, 1) and SIMDKernel.is_compatible(
        (rows, positions), node.get_ranges()
    )


def _scatters(node: SchedulerNode) -> bool:
    return isinstance(getattr(node.node, "data", None), ir.Scatter)


def _index_buffers(node: SchedulerNode) -> set[str]:
    """The buffers whose data the node may use as indices."""
    if not node._body.indirect_vars:
        return set()
    waiting = [step for step in node._body.get_nodes() if "set_indirect" in str(step.target)]
    steps = set(waiting)
    while waiting:
        fresh = set(waiting.pop().all_input_nodes) - steps
        steps |= fresh
        waiting += fresh
    if any("masked" in str(step.target) for step in steps):
        return {real_name(dep.name) for dep in node.read_writes.reads}
    return {real_name(step.args[1]) for step in steps if step.target == "load"}


def _unstored(nodes: list[SchedulerNode]) -> set[str]:
    """The buffers that only these nodes use."""
    names = OrderedSet(node.get_name() for node in nodes)
    written = (name for node in nodes for name in node.get_buffer_names())
    local = V.graph.scheduler.can_buffer_be_removed_through_fusion
    return {name for name in written if name in V.graph.removed_buffers or local(name, names)}


def _tensor_count(nodes: list[SchedulerNode]) -> int:
    used = {dep.name for node in nodes for dep in node.read_writes.reads_and_writes()}
    return len({real_name(name) for name in used - _unstored(nodes) if not is_on_host(name)})


def _program(nodes: list[SchedulerNode], unstored: set[str]) -> Program:
    """A pointwise kernel has one position to a row, unless an operand runs across the others."""
    rows, positions = _space(nodes)
    plain = trace(nodes, unstored, Program(rows, positions))
    scattered = map(Packings("x").is_scattered, plain.live("load", "store"))
    if positions != 1 or not any(scattered) or _scatters(nodes[0]):
        return plain
    for sizes in dict.fromkeys(tuple(node.get_ranges()[0]) for node in nodes):
        for cut in reversed(range(1, len(sizes))):
            space = sympy_product(sizes[:cut]), sympy_product(sizes[cut:])
            if all(_fits(node, *space) for node in nodes):
                program = trace(nodes, unstored, Program(*space, transposed=True))
                if dense_across(program.live("load", "store")):
                    return program
    return plain


class Scheduling(BaseScheduling):
    def get_backend_features(self, device: torch.device) -> OrderedSet[BackendFeature]:
        # A launch splits its own reductions, by the sizes that it really has.
        return OrderedSet([BackendFeature.REDUCE_TO_SINGLE_ELEMENT])

    def group_fn(self, sizes: Sequence[Sequence[sympy.Expr]]) -> Any:
        return tuple(V.graph.sizevars.simplify(sympy_product(some)) for some in sizes)

    def can_fuse_vertical(self, node1: BaseSchedulerNode, node2: BaseSchedulerNode) -> bool:
        nodes = _members(node1, node2)
        if not all(isinstance(node, SchedulerNode) for node in nodes):
            return False
        rows, positions = _space(nodes)
        reductions = OrderedSet(node.get_name() for node in nodes if node.is_reduction())
        late = (node for node in nodes if node.is_reduction() or node.ancestors & reductions)
        reduced = {real_name(name) for node in late for name in node.get_buffer_names()}
        for node in nodes:
            # Any invocation must be able to find any other's indices.
            if (
                _scatters(node)
                or _index_buffers(node) & reduced
                or not _fits(node, rows, positions)
            ):
                return False
        return _tensor_count(nodes) <= max_tensors(bool(reductions))

    can_fuse_horizontal = can_fuse_vertical

    def codegen_node(self, node: BaseSchedulerNode) -> None:
        nodes = _members(node)
        unstored = _unstored(nodes)
        program = _program(nodes, unstored)
        V.graph.removed_buffers |= unstored
        for member in nodes:
            member.mark_run()
        if program.effects:
            self._call(program, nodes)
        self.free_buffers_in_scheduler()

    def _call(self, program: Program, nodes: list[SchedulerNode]) -> None:
        wrapper, device = V.graph.wrapper_code, nodes[0].get_device()
        assert device
        definition, arguments = call_for(program, device)
        if definition not in wrapper.src_to_kernel:
            words = get_fused_kernel_name(nodes, "original_aten").replace("_foreach", "").split("_")
            label = "_".join(filter(None, words))[:_MAX_NAME]
            name = wrapper.src_to_kernel[definition] = f"{label}_{wrapper.next_kernel_suffix()}"
            for line in IMPORTS:
                wrapper.add_import_once(line)
            origins, _ = get_kernel_metadata(nodes, wrapper)
            wrapper.define_kernel(name, definition.replace(NAME, name), origins, gpu=False)
        metrics.generated_kernel_count += 1
        wrapper.writeline(f"{wrapper.src_to_kernel[definition]}({', '.join(arguments)})")

    def codegen_sync(self) -> None:
        V.graph.wrapper_code.writeline(V.graph.device_ops.synchronize())

    def flush(self) -> None:
        """Nothing waits: each kernel is written as it comes."""
