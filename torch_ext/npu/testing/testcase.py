"""The base class of Ascend's tests."""

import os
import random
import unittest
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from torch_ext.npu.testing.common_utils import set_npu_device
from torch_ext.npu.testing.rules import beyond_distance, beyond_share

__unittest = True  # Tracebacks then end at the test's own line.


def run_tests() -> None:
    unittest.main()


class TestCase(unittest.TestCase):
    precision = 1e-5
    exact_dtype = False
    npu_device: str

    @classmethod
    def setUpClass(cls) -> None:
        cls.npu_device = set_npu_device()

    def setUp(self) -> None:
        seed = int(os.environ.get("SEED", "666"))
        for set_seed in (torch.manual_seed, random.seed, np.random.seed):
            set_seed(seed)

    def _fail_on(self, differences: Iterator[str], message: object) -> None:
        if difference := next(differences, None):
            self.fail(f"{difference} : {message}" if message else difference)

    def assertRtolEqual(
        self,
        x: Any,
        y: Any,
        prec: float = 1e-4,
        prec16: float = 1e-3,
        auto_trans_dtype: bool = False,
        message: object = None,
    ) -> None:
        self._fail_on(beyond_share(x, y, prec, prec16, not auto_trans_dtype), message)

    def assertEqual(  # type: ignore[override]
        self,
        x: Any,
        y: Any,
        prec: float | str | None = None,
        message: object = None,
        allow_inf: bool = False,
        exact_dtype: bool | None = None,
        msg: object = None,
    ) -> None:
        """`prec` may be the message, as in unittest. Equal infinities pass without `allow_inf`."""
        same_dtype = self.exact_dtype if exact_dtype is None else exact_dtype
        note = prec if isinstance(prec, str) else message or msg
        self._fail_on(beyond_distance(x, y, self._distance(prec), same_dtype), note)

    def assertNotEqual(
        self, x: Any, y: Any, prec: float | str | None = None, message: object = None
    ) -> None:
        if not any(beyond_distance(x, y, self._distance(prec), same_dtype=False)):
            self.fail(prec if isinstance(prec, str) else message or f"{x!r} == {y!r}")

    def assertAlmostEqual(  # type: ignore[override]
        self,
        x: Any,
        y: Any,
        places: int | None = None,
        msg: object = None,
        delta: float | None = None,
        allow_inf: bool = False,
    ) -> None:
        self.assertEqual(x, y, 10.0**-places if places else delta, msg)

    def assertTensorsSlowEqual(
        self, x: torch.Tensor, y: torch.Tensor, prec: float | None = None, message: object = None
    ) -> None:
        self.assertEqual(x, y, prec, message, exact_dtype=True)

    def assertExpectedInline(self, actual: str, expect: str) -> None:
        self.assertMultiLineEqual(actual, expect)

    def _distance(self, prec: float | str | None) -> float:
        return self.precision if prec is None or isinstance(prec, str) else prec
