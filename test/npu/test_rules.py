from math import inf, nan

import numpy as np
import pytest
import torch
from torch import tensor

from torch_ext.npu.testing import testcase

case = testcase.TestCase()


def ones(value=1.0, wrong=0, dtype=np.float32):
    array = np.ones(20_000, dtype)
    array[:wrong] = value
    return array


def check(assertion, x, y, problem):
    for pair in ((x, y), (y, x)):
        if problem is None:
            assertion(*pair)
        else:
            with pytest.raises(AssertionError, match=problem):
                assertion(*pair)


@pytest.mark.parametrize(
    ("x", "y", "problem"),
    [
        (ones(), ones(9, wrong=2), None),
        (ones(), ones(9, wrong=3), "3 of 20000"),
        (ones(dtype="f2"), ones(9, wrong=20, dtype="f2"), None),
        (ones(dtype="f2"), ones(9, wrong=21, dtype="f2"), "21 of 20000"),
        (ones(dtype=bool), ones(0, wrong=1, dtype=bool), "1 of 20000"),
        (ones(), ones(nan, wrong=1), "NaN"),
        (1e6, 1e6 + 50, None),
        (1e-6, 5e-5, None),
        (1.0, 1.001, "off by"),
        (inf, 1.0, "off by"),
        (inf, -inf, "off by"),
        (np.uint8(0), np.uint8(255), "worst by 255"),
        (tensor([nan, inf]), tensor([nan, inf]), None),
        (tensor([1j]), tensor([-1j]), "off by"),
        (tensor([1.0]).bfloat16(), tensor([1.0]), "dtypes"),
        (tensor([1.0]), tensor([[1.0]]), "shapes"),
        (tensor([1.0, 2.0]), [1, 2], None),
        ([tensor(1.0), 2], (tensor(1.0), 3), "off by"),
        ([1, 2], [1], "length"),
    ],
)
def test_assert_rtol_equal(x, y, problem):
    check(case.assertRtolEqual, x, y, problem)


@pytest.mark.parametrize(
    ("x", "y", "problem"),
    [
        (tensor([1.0, 0.0]), np.array([True, False]), None),
        (tensor([1]), tensor([1.5]), "values"),
        (tensor([1.0]), 1.000009, None),
        (1e6, 1e6 + 1e-4, "values"),
        (tensor(2**60), tensor(2**60 + 1), "values"),
        (tensor([nan, inf]), tensor([nan, inf]), None),
        (nan, 0.0, "values"),
        (np.ones(2), np.ones(3), "shapes"),
        (torch.eye(2).to_sparse(), torch.eye(2), None),
        (tensor([[1, 2]]), [[1, 2]], None),
        (torch.Size([2, 3]), (2,), "length"),
        ({"a": tensor(1.0)}, {"a": 2}, "values"),
        ("npu", "cpu", "!="),
        (torch.float16, torch.float16, None),
    ],
)
def test_assert_equal_and_its_opposite(x, y, problem):
    check(case.assertEqual, x, y, problem)
    check(case.assertNotEqual, x, y, None if problem else "==")


def test_precision_and_message_arguments():
    case.assertEqual(1.0, 1.1, 0.2)
    case.assertRtolEqual(1.0, 1.01, prec=0.1)
    with pytest.raises(AssertionError, match="my note"):
        case.assertEqual(1.0, 1.1, "my note")
