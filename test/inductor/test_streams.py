"""Streams that a compiled function selects for itself."""

import pytest
import torch

from torch_ext import device as module
from torch_ext import profile
from torch_ext.testing import DEVICE

pytestmark = pytest.mark.usefixtures("fresh_compiler")


def with_the_modules_context(x, side):
    side.wait_stream(module.current_stream())
    with module.stream(side):
        y = x.sin()
    module.current_stream().wait_stream(side)
    return y.cos()


def with_the_stream_itself(x, side):
    side.wait_stream(torch.accelerator.current_stream())
    with side:
        y = x.sin()
    torch.accelerator.current_stream().wait_stream(side)
    return y.cos()


def by_setting_it(x, side):
    main = module.current_stream()
    side.wait_stream(main)
    module.set_stream(side)
    y = x.sin()
    module.set_stream(main)
    main.wait_stream(side)
    return y.cos()


@pytest.mark.filterwarnings("error:Dynamo does not know how to trace the builtin `torch_ext")
@pytest.mark.parametrize(
    "function", [with_the_modules_context, with_the_stream_itself, by_setting_it]
)
def test_work_runs_on_the_selected_stream_and_the_callers_returns(function):
    compiled = torch.compile(function)
    for main, side in [
        (module.default_stream(), module.Stream()),
        (module.Stream(), module.Stream()),
    ]:
        with module.stream(main):
            x = torch.ones(4, device=DEVICE)
            with profile() as seen:
                y = compiled(x, side)
            assert module.current_stream() == main
            torch.testing.assert_close(y.cpu(), torch.ones(4).sin().cos())
        streams = {
            op: [s.stream for s in seen._finished() if op in s.name] for op in ("sin", "cos")
        }
        assert streams == {"sin": [side.stream_id], "cos": [main.stream_id]}
