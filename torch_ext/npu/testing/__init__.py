"""The helpers that Ascend's test files import from `torch_npu.testing`."""
