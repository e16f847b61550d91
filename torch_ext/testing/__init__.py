"""Checks of the device against PyTorch's CPU. See docs/testing.md."""

from torch_ext.testing.arguments import DEVICE, OnCpu
from torch_ext.testing.matching import Matcher, assert_matches_cpu

__all__ = ["DEVICE", "Matcher", "OnCpu", "assert_matches_cpu"]
