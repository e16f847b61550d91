"""Checks of the device against PyTorch's CPU. See docs/testing.md."""

from torch_ext.testing import operands
from torch_ext.testing.arguments import DEVICE, OnCpu
from torch_ext.testing.matching import Matcher, assert_matches_cpu
from torch_ext.testing.model import Divergence, Report, compare_with_cpu

__all__ = [
    "DEVICE",
    "Divergence",
    "Matcher",
    "OnCpu",
    "Report",
    "assert_matches_cpu",
    "compare_with_cpu",
    "operands",
]
