"""Ascend's tuning switches. They can be set and read back, and have no effect."""

from types import SimpleNamespace

__all__ = [
    "aclnn",
    "config",
    "conv",
    "get_mm_bmm_format_nd",
    "is_jit_compile_false",
    "matmul",
    "set_compile_mode",
    "set_mm_bmm_format_nd",
    "set_option",
]

config = SimpleNamespace(allow_internal_format=True)
matmul = SimpleNamespace(allow_hf32=False)
conv = SimpleNamespace(allow_hf32=True)
aclnn = SimpleNamespace(allow_hf32=True)
_modes = {"jit_compile": False, "mm_bmm_format_nd": True}


def set_option(option: dict[str, object]) -> None:
    if not isinstance(option, dict):
        raise TypeError(f"set_option takes a dict, not {type(option).__name__}")


def set_compile_mode(jit_compile: bool = False) -> None:
    _modes["jit_compile"] = jit_compile


def is_jit_compile_false() -> bool:
    return not _modes["jit_compile"]


def set_mm_bmm_format_nd(is_nd: bool = True) -> None:
    _modes["mm_bmm_format_nd"] = is_nd


def get_mm_bmm_format_nd() -> bool:
    return _modes["mm_bmm_format_nd"]
