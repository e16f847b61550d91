"""PyTorch on any GPU, through Vulkan. Importing this package adds the device "privateuseone"."""

from torch_ext._startup import DEVICE_NAME
from torch_ext.fallback import fallback_counts, strict

__all__ = ["DEVICE_NAME", "fallback_counts", "strict"]
