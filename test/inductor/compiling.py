"""Compiles a function for the device, and compares it with the eager CPU."""

import torch
from torch._inductor.utils import run_and_get_code
from torch.utils import _pytree as pytree

import torch_ext
from torch_ext._native import C
from torch_ext.testing import DEVICE

PLANS = {
    "small": ["class=software"],
    "lockstep": ["class=software", "packet_threshold=1", "lockstep_threshold=1"],
    "gpu": ["class=gpu", "packet_threshold=1"],
}


def moved(tree, device):
    """Keeps strides and offsets."""

    def move(x):
        whole = torch.empty(0, dtype=x.dtype).set_(x.untyped_storage()).to(device, copy=True)
        return whole.as_strided(x.shape, x.stride(), x.storage_offset())

    return pytree.tree_map_only(torch.Tensor, move, tree)


def assert_compiled_matches(compiled, function, *args, plans=PLANS, **tolerances):
    """Compares the arguments too, which the function may change."""
    changed = moved(args, "cpu")
    expected = function(*changed), changed
    for plan in plans:
        given = moved(args, DEVICE)
        C.tune(PLANS[plan])
        try:
            with torch_ext.strict():
                actual = compiled(*given), given
        finally:
            C.tune([])
        torch.testing.assert_close(
            actual,
            expected,
            check_device=False,
            equal_nan=True,
            msg=lambda text, plan=plan: f"Under the {plan} plan: {text}",
            **tolerances,
        )


def check(function, *args, **options):
    """Gives the compiled function and its generated code."""
    compiled = torch.compile(function, fullgraph=True, dynamic=False)
    _, code = run_and_get_code(compiled, *moved(args, DEVICE))
    assert_compiled_matches(compiled, function, *args, **options)
    return compiled, "".join(code)


def dispatches(function, *args):
    """The names of the shaders that a call runs."""
    args = moved(args, DEVICE)
    timeline = C.Timeline()
    function(*args)
    torch.accelerator.synchronize()
    return [span.name for span in timeline.stop() if not span.is_transfer]
