"""Compiled models follow the eager CPU. `make models` runs these, and `make test` one of them."""

import pytest
import torch
from architectures import ARCHITECTURES
from models.test_architectures import assert_near, gradients_of, losses_of, mixtral, t5

from torch_ext import DEVICE_NAME

pytestmark = pytest.mark.usefixtures("fresh_compiler")


def compiled(task, **options):
    moved = task.copy_to(DEVICE_NAME)
    moved.loss = torch.compile(moved.loss, **options)
    return moved


@pytest.mark.parametrize("build", [*ARCHITECTURES.values(), t5, mixtral])
def test_outputs_and_gradients(build):
    task = build("tiny")
    task.model.eval()
    with torch.no_grad():
        assert_near(torch.compile(task.copy_to(DEVICE_NAME).predict)(), task.predict(), 1e-5)
    assert_near(gradients_of(compiled(task)), gradients_of(task), 1e-5)


@pytest.mark.parametrize(("name", "dynamic"), [("llama", True), ("resnet", False)])
def test_the_loss_curve_is_the_cpus(name, dynamic):
    task = ARCHITECTURES[name]("tiny")
    losses = losses_of(compiled(task, dynamic=dynamic), 20)
    torch.testing.assert_close(losses, losses_of(task, 20), rtol=1e-3, atol=0)


def test_training_converges_under_autocast_and_dropout():
    losses = losses_of(compiled(ARCHITECTURES["bert"]("tiny")), 25, torch.bfloat16, rate=0.01)
    assert losses[-1] < losses[0] / 4


@pytest.mark.parametrize("cache", ["dynamic", "static"])
def test_generation_gives_the_cpus_tokens(cache):
    def generate(task):
        options = {"max_new_tokens": 6, "cache_implementation": cache, "disable_compile": True}
        return task.model.generate(task.inputs["input_ids"][:1, :4], **options).tolist()

    task = ARCHITECTURES["llama"]("tiny")
    moved = task.copy_to(DEVICE_NAME)
    moved.model.forward = torch.compile(moved.model.forward)
    assert generate(moved) == generate(task)
