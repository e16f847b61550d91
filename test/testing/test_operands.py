import numpy as np
import pytest
import torch

from torch_ext.testing import DEVICE, assert_matches_cpu, operands

exact = assert_matches_cpu.using(exact=True, raises=False)


def test_layouts_differ_in_memory_alone():
    values = operands.sample((3, 4, 5))
    views = operands.layouts(values)
    assert len({(view.stride(), view.storage_offset()) for view in views.values()}) == 7
    assert views.pop("expanded").stride(-1) == 0
    assert all(torch.equal(view, values) for view in views.values())


def test_samples_repeat_and_leave_the_global_generator_alone():
    state = torch.get_rng_state()
    assert torch.equal(operands.sample(9), operands.sample(9))
    assert not torch.equal(operands.sample(9), operands.sample(9, seed=1))
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("dtype", operands.FLOATS, ids=str)
def test_special_values_are_distinct_and_include_subnormals(dtype):
    values = operands.special_values(dtype)
    assert len(values[values.isfinite()].unique()) == len(values) - 5  # The zeros are equal.
    assert ((values != 0) & (values.abs() < torch.finfo(dtype).smallest_normal)).sum() == 4


def test_families_against_numpy():
    exact.using(reference=np.floor).over(torch.floor, operands.unary())
    exact.using(reference=np.not_equal).over(torch.not_equal, operands.binary())
    exact.using(reference=np.logical_and).over(torch.bitwise_and, operands.logical())
    exact.using(reference=np.atleast_2d).over(torch.atleast_2d, operands.variadic())
    exact.using(reference=np.array).over(torch.tensor, zip(operands.nested()), device=DEVICE)
    both = assert_matches_cpu.using(reference=lambda x: (x.std(ddof=1), x.mean()))
    both.over(torch.std_mean, zip(operands.broadcastable()))


def test_an_exhausted_family_is_an_error():
    with pytest.raises(ValueError, match="no cases"):
        exact.over(torch.floor, iter([]))
