"""Runs the code of docs/libraries.md, docs/training.md and the examples, on a tiny model."""

import os
import re
import runpy
import sys
from unittest import mock

import lightning
import pytest
import torch
import transformers
from accelerate.state import AcceleratorState
from architectures import llama
from pages import RECIPE_PAGES, ROOT, python_by
from tokenizers import Tokenizer, models, pre_tokenizers

from torch_ext import DEVICE_NAME

# A folder of this name stands in for the hub.
MODEL = "distilbert/distilgpt2"
RECIPES = python_by("heading", RECIPE_PAGES)
IMPORTS = RECIPES.pop("Libraries")


class Wrapped(lightning.LightningModule):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def training_step(self, batch):
        return self.model(**batch).loss

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = llama("tiny").model
    model.save_pretrained(MODEL)
    words = Tokenizer(models.WordLevel({f"w{k}": k for k in range(64)}, unk_token="w0"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(MODEL)
    with mock.patch.dict(os.environ):
        yield model
    AcceleratorState._reset_state(reset_partial_state=True)


def run(recipe, model):
    dataset = [{"input_ids": row, "labels": row} for row in torch.randint(64, (8, 16))]
    names = {"model": model, "module": Wrapped(model), "dataset": dataset}
    exec(IMPORTS + recipe, names)
    return names


RESULTS = {
    "Loading a model": lambda names: names["model"],
    "Pipelines": lambda names: names["generator"].model,
    "safetensors": lambda names: names["tensors"]["weight"],
}
TRAINS_IN = {
    "Trainer": torch.bfloat16,
    "accelerate": torch.float16,
    "Lightning": torch.bfloat16,
    "Training": torch.float16,
}


def test_every_recipe_is_checked():
    assert RECIPES.keys() == RESULTS.keys() | TRAINS_IN.keys()


@pytest.mark.parametrize("title", RESULTS)
def test_a_recipe_leaves_its_result_on_the_device(title, model):
    assert RESULTS[title](run(RECIPES[title], model)).device.type == DEVICE_NAME


@pytest.mark.parametrize("title", TRAINS_IN)
def test_a_recipe_trains_on_the_device(title, model):
    seen = set()
    model.lm_head.register_forward_hook(lambda _, x, y: seen.add((y.device.type, y.dtype)))
    before = model.lm_head.weight.detach().clone()
    run(RECIPES[title], model)
    assert seen == {(DEVICE_NAME, TRAINS_IN[title])}
    assert 0 < (model.lm_head.weight.cpu() - before).abs().max() < 0.01


def test_a_pretrained_model_can_train_after_a_move(model):
    loaded = transformers.AutoModelForCausalLM.from_pretrained(MODEL).to(DEVICE_NAME)
    assert loaded.train().device.type == DEVICE_NAME


def test_an_automatic_device_map_finds_the_device(model):
    loaded = transformers.AutoModelForCausalLM.from_pretrained(MODEL, device_map="auto")
    assert loaded.device.type == DEVICE_NAME


def run_example(name, *arguments):
    with mock.patch.object(sys, "argv", [name, *arguments]):
        return runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")


def test_the_generation_example(model, capsys):
    run_example("generate.py", "w5 w6", "--tokens", "4")
    assert re.match(rf"w5 w6( w\d+){{4}}\n4 tokens .* on {DEVICE_NAME}", capsys.readouterr().out)


def test_the_training_example(capsys):
    loss = run_example("train.py", "--steps", "3")["loss"].item()
    assert loss < 5  # It starts at log(256), which is 5.5.
    assert re.search(rf"3/3.*loss={loss:.3f}", capsys.readouterr().err)
