"""One test for each dtype and format."""

import functools
import inspect
import itertools
from collections.abc import Callable
from typing import Any

import torch

from torch_ext.npu.testing.common_utils import Test


def _vary(kind: str, values: tuple[object, ...]) -> Callable[[Test], Test]:
    if not values:
        raise ValueError(f"Give at least one {kind}")

    def mark(test: Test) -> Test:
        vars(test).setdefault("variants", {})[kind] = values
        return test

    return mark


def Dtypes(*dtypes: torch.dtype) -> Callable[[Test], Test]:
    return _vary("dtype", dtypes)


def Formats(*formats: int) -> Callable[[Test], Test]:
    return _vary("format", formats)


def graph_mode(test: Test) -> Test:
    """There is no graph mode, so the test runs eagerly."""
    return test


def _bound(test: Callable[..., Any], choice: dict[str, object]) -> Callable[[Any], Any]:
    """A value goes to the parameter whose name contains its kind, as `npu_format` does."""
    parameters = inspect.signature(test).parameters
    keywords: dict[str, object] = {"device": "npu"} if "device" in parameters else {}
    for kind, value in choice.items():
        matches = [name for name in parameters if kind in name]
        if len(matches) != 1:
            raise TypeError(
                f"{test.__name__} needs exactly one parameter with {kind!r} in its name"
            )
        keywords[matches[0]] = value

    @functools.wraps(test)
    def run(self: Any) -> Any:
        return test(self, **keywords)

    del run.variants, run.__wrapped__  # type: ignore[attr-defined]
    return run


def instantiate_tests(cls: type) -> type:
    """Replaces each test under Dtypes or Formats with one per combination: test_add_float16_29."""
    for name, test in list(vars(cls).items()):
        if not (inspect.isfunction(test) and hasattr(test, "variants")):
            continue
        delattr(cls, name)
        kinds = sorted(test.variants)
        for values in itertools.product(*(test.variants[kind] for kind in kinds)):
            suffix = "".join("_" + str(value).removeprefix("torch.") for value in values)
            setattr(cls, name + suffix, _bound(test, dict(zip(kinds, values, strict=True))))
    return cls
