import pytest

from torch_ext._native import C


@pytest.fixture
def unpacked():
    """One element an invocation at any size: a test of values then compiles one small shader."""
    C.tune([f"packet_threshold={2**30}"])
    yield
    C.tune([])


@pytest.fixture(params=["software", "gpu"])
def row_plan(request):
    """Teams within a subgroup, or as wide as a workgroup."""
    C.tune([f"class={request.param}"])
    yield
    C.tune([])
