import pytest

import torch_ext


def pytest_ignore_collect(config):
    """The core also runs in environments that lack these tests' libraries."""
    return config.option.markexpr == "core" or None


@pytest.fixture(autouse=True)
def no_fallback():
    with torch_ext.strict():
        yield
