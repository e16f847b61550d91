import torch
from architectures import ARCHITECTURES
from decoding import NEW_TOKENS, decoder
from models.compiled import compiled
from models.test_architectures import assert_near, gradients_of

from torch_ext import DEVICE_NAME


def test_a_compiled_llama_has_the_cpus_gradients(fresh_compiler):
    task = ARCHITECTURES["llama"]("tiny")
    assert_near(gradients_of(compiled(task, fullgraph=True)), gradients_of(task), 1e-5)


def test_a_replayed_llama_decodes_as_the_cpu_does(fresh_compiler, replays):
    task = ARCHITECTURES["llama"]("tiny")
    on_cpu, on_device = (
        decoder(side.model.eval(), side.inputs["input_ids"][:1, :8], replayed)
        for side, replayed in ((task, False), (task.copy_to(DEVICE_NAME), True))
    )
    for _ in range(2):
        torch.testing.assert_close(on_device().cpu(), on_cpu())
    assert len(replays) > 1.5 * NEW_TOKENS
