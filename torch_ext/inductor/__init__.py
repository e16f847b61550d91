"""torch.compile: a GLSL code generator for Inductor's scheduler. See docs/compile.md."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

# Every compilation imports this module first. That takes seconds, so we wait for it to happen.
_COMPILER = "torch._inductor.compile_fx"


def _register() -> None:
    importlib.import_module(f"{__name__}.backend").register()


class _CompilerFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name == _COMPILER else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                _register()

            spec.loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec


def register_with_inductor() -> None:
    """Register now if Inductor has been imported, and otherwise as soon as it is."""
    if _COMPILER in sys.modules:
        _register()
    else:
        sys.meta_path.insert(0, _CompilerFinder())
