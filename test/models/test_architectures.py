"""Tiny models with random weights follow the CPU."""

import pytest
import torch
import transformers
from architectures import ARCHITECTURES, Task

from torch_ext import DEVICE_NAME
from torch_ext.check import workloads

STEPS = 50
TEXT = {
    "vocab_size": 64,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "eos_token_id": None,
}


def _from_config(config, kind=transformers.AutoModelForCausalLM, names=("input_ids",)):
    tokens = torch.randint(64, (2, 16))
    return Task(kind.from_config(config), dict.fromkeys(names, tokens), tokens)


def t5(size):
    config = transformers.T5Config(vocab_size=64, d_model=32, d_kv=8, d_ff=32, num_layers=1)
    names = ("input_ids", "decoder_input_ids")
    return _from_config(config, transformers.AutoModelForSeq2SeqLM, names)


def mixtral(size):
    return _from_config(transformers.MixtralConfig(**TEXT, num_local_experts=4))


def qwen3_next(size):
    widths = ("head_dim", "linear_key_head_dim", "linear_value_head_dim")
    config = transformers.Qwen3NextConfig(
        **TEXT,
        **dict.fromkeys(widths, 8),
        linear_num_key_heads=2,
        linear_num_value_heads=2,
        layer_types=["linear_attention", "full_attention"],
        mlp_only_layers=[0, 1],
    )
    return _from_config(config)


def assert_near(actual, expected, share):
    """Errors count against the largest element, since small ones are sums of large terms."""
    tolerance = share * expected.abs().max().item()
    torch.testing.assert_close(actual.cpu(), expected, rtol=0, atol=tolerance)


def gradients_of(task):
    task.loss().backward()
    return torch.cat([p.grad.flatten() for p in task.model.parameters() if p.grad is not None])


@pytest.mark.parametrize("build", [*ARCHITECTURES.values(), t5, mixtral, qwen3_next])
def test_outputs_and_gradients(build):
    task = build("tiny")
    task.model.eval()
    moved = task.copy_to(DEVICE_NAME)
    with torch.no_grad():
        assert_near(moved.predict(), task.predict(), 1e-5)
    assert_near(gradients_of(moved), gradients_of(task), 1e-5)


def losses_of(task, steps, half=None, rate=1e-3):
    optimizer = torch.optim.AdamW(task.model.parameters(), rate)
    return workloads.losses_of(task.loss, optimizer, steps, half)


@pytest.mark.parametrize("name", ["llama", "resnet", "lstm"])
def test_the_loss_curve_is_the_cpus(name):
    task = ARCHITECTURES[name]("tiny")
    losses = losses_of(task.copy_to(DEVICE_NAME), STEPS)
    expected = losses_of(task, STEPS)
    assert expected[-1] < 0.9 * expected[0]
    torch.testing.assert_close(losses, expected, rtol=1e-3, atol=0)


@pytest.mark.parametrize(
    ("name", "half"),
    [("llama", torch.float16), ("resnet", torch.bfloat16), ("lstm", torch.bfloat16)],
    ids=str,
)
def test_training_converges_under_autocast(name, half):
    losses = losses_of(ARCHITECTURES[name]("tiny").copy_to(DEVICE_NAME), 25, half, rate=0.02)
    assert losses[-1] < losses[0] / 4


def test_a_unet_learns_to_denoise():
    losses = losses_of(ARCHITECTURES["unet"]("tiny").copy_to(DEVICE_NAME), 2)
    assert losses[1] < losses[0]


@pytest.mark.parametrize("search", [{}, {"num_beams": 3}], ids=["greedy", "beams"])
def test_generation_gives_the_cpus_tokens(search):
    def generate(task):
        prompt = task.inputs["input_ids"][:, :4]
        mask = torch.tensor([[0, 0, 1, 1], [1, 1, 1, 1]], device=prompt.device)
        options = {"max_new_tokens": 6, "no_repeat_ngram_size": 2, **search}
        return task.model.generate(prompt, attention_mask=mask, **options).tolist()

    task = ARCHITECTURES["llama"]("tiny")
    assert generate(task.copy_to(DEVICE_NAME)) == generate(task)
