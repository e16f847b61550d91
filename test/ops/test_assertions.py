import math

import pytest
import torch
from ops.common import fails

from torch_ext.testing import DEVICE


@pytest.mark.core
def test_a_false_condition_raises_its_message_at_the_next_wait():
    message = 'Any text: "quotes", #define and\na second line'
    holds = torch.tensor([True, False], device=DEVICE)
    torch._assert_async(holds[0], "Another message")
    torch._assert_async(holds[1], message)
    with pytest.raises(RuntimeError, match=f"^{message}"):
        holds.cpu()
    assert holds.tolist() == [True, False]


def test_any_nonzero_value_holds():
    for value in (0.25, math.nan, 2**32, 1j):
        condition = torch.tensor([value], device=DEVICE)
        torch._assert_async(condition)
        condition.cpu()
    for condition in (torch.tensor(-0.0), torch.ones(2), torch.ones(0)):
        fails(lambda x: (torch._assert_async(x), x.clone()), condition)
