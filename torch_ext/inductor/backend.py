"""Introduces the device to Dynamo and Inductor."""

from types import SimpleNamespace
from typing import Any

import torch
from torch._dynamo.device_interface import DeviceInterface, register_interface_for_device
from torch._inductor import config
from torch._inductor.codegen.common import (
    DeviceOpOverrides,
    get_device_op_overrides,
    register_backend_for_device,
    register_device_op_overrides,
)
from torch._inductor.codegen.wrapper import PythonWrapperCodegen, SubgraphPythonWrapperCodegen
from torch._inductor.graph import GraphLowering
from torch._inductor.utils import IndentedBuffer, get_all_devices
from torch._inductor.virtualized import V
from torch.fx import GraphModule

from torch_ext import device
from torch_ext._names import DEVICE_NAME
from torch_ext.inductor.graph_pass import PrepareGraph
from torch_ext.inductor.replay import forget_captures, replay_statements
from torch_ext.inductor.scheduling import Scheduling
from torch_ext.inductor.streams import skip_functions_with_streams


class Interface(DeviceInterface):
    class Worker(DeviceInterface.Worker):
        current_device = staticmethod(device.current_device)

        @staticmethod
        def get_device_properties(device: Any = None) -> SimpleNamespace:
            # Inductor reads this to split reductions, which our kernels do for themselves.
            return SimpleNamespace(multi_processor_count=1)

    current_device = staticmethod(device.current_device)
    device_count = staticmethod(device.device_count)
    is_available = staticmethod(device.is_available)
    synchronize = staticmethod(device.synchronize)

    @staticmethod
    def get_compute_capability(device: Any = None) -> str:
        return ""

    @staticmethod
    def is_bf16_supported(including_emulation: bool = False) -> bool:
        return True


class Statements(DeviceOpOverrides):
    def synchronize(self) -> str:
        return "torch.accelerator.synchronize()"


class Wrapper(PythonWrapperCodegen):
    """Writes the Python that allocates buffers and calls kernels."""

    @staticmethod
    def create(is_subgraph: bool, *parentage: Any, **more: Any) -> PythonWrapperCodegen:
        return SubgraphWrapper(*parentage, **more) if is_subgraph else Wrapper()  # type: ignore[no-untyped-call]

    def make_allocation(self, name: str, device: torch.device, *layout: Any, **more: Any) -> str:
        # Inductor leaves the index out, and selects the device only for those that it knows.
        line: str = super().make_allocation(name, device, *layout, **more)  # type: ignore[no-untyped-call]
        return line.replace(f"device='{device.type}'", f"device='{device}'")

    def generate_end(self, result: IndentedBuffer) -> None:
        if config.triton.cudagraphs and not isinstance(self, SubgraphWrapper):
            result.writelines(replay_statements(V.graph))


class SubgraphWrapper(Wrapper, SubgraphPythonWrapperCodegen):
    pass


def _keep_layouts() -> None:
    """For cuDNN's sake, Inductor would copy each weight and its gradient to another layout."""
    for_others = GraphLowering.decide_layout_opt

    def prefers_channels_last(gm: GraphModule, *, is_inference: bool) -> bool:
        if (
            any(x.type == DEVICE_NAME for x in get_all_devices(gm))
            and not config.force_layout_optimization
        ):
            return False
        return for_others(gm, is_inference=is_inference)

    GraphLowering.decide_layout_opt = staticmethod(prefers_channels_last)  # type: ignore[method-assign]


def _free_captures_at_reset() -> None:
    """`torch.compiler.reset` frees CUDA's graphs through this method."""
    for_others: Any = torch._TorchCompileInductorWrapper.reset

    def reset(self: Any) -> None:
        for_others(self)
        forget_captures()

    torch._TorchCompileInductorWrapper.reset = reset  # type: ignore[method-assign]


def register() -> None:
    _keep_layouts()
    _free_captures_at_reset()
    skip_functions_with_streams()
    register_interface_for_device(DEVICE_NAME, Interface)
    get_device_op_overrides("cpu")  # PyTorch 2.11 loads its own only while it has none.
    register_device_op_overrides(DEVICE_NAME, Statements())
    register_backend_for_device(DEVICE_NAME, Scheduling, Wrapper, device_custom_pass=PrepareGraph())
