"""PyTorch on any GPU, through Vulkan. Importing this package adds the device "privateuseone"."""

import importlib
from types import ModuleType

from torch_ext import _startup  # noqa: F401
from torch_ext._names import DEVICE_NAME
from torch_ext.fallback import fallback_counts, strict
from torch_ext.memory_kinds import host_view, memory_kind, to_memory, use_memory
from torch_ext.profiler import profile
from torch_ext.renderdoc import capture
from torch_ext.shaders import ShaderError, compile_shader

__all__ = [
    "DEVICE_NAME",
    "ShaderError",
    "capture",
    "compile_shader",
    "fallback_counts",
    "host_view",
    "memory_kind",
    "profile",
    "strict",
    "to_memory",
    "use_memory",
]


def __getattr__(name: str) -> ModuleType:
    # Most programs never test, and should not wait for this import.
    if name == "testing":
        return importlib.import_module(f"{__name__}.testing")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
