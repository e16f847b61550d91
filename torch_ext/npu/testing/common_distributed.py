"""Newer test files import this condition from here."""

from torch_ext.npu.testing.common_utils import skipIfUnsupportMultiNPU

__all__ = ["skipIfUnsupportMultiNPU"]
