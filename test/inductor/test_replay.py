import copy
import gc

import pytest
import torch
from torch import nn

from torch_ext import device as module
from torch_ext.testing import DEVICE

pytestmark = pytest.mark.usefixtures("fresh_compiler")


def replaying(function, **options):
    return torch.compile(function, mode="reduce-overhead", fullgraph=True, **options)


def test_outputs_stay_while_inputs_move_change_size_and_are_written(replays):
    def step(x, total):
        total += x.sum()
        y = x * total
        return y, y[1:], x[1:]

    compiled = replaying(step, dynamic=True)
    inputs = [torch.arange(2.0 + size + k)[k:] for size in (3, 4) for k in range(8)]
    total, on_cpu = torch.zeros((), device=DEVICE), torch.zeros(())
    on_device = [x.to(DEVICE) for x in inputs]
    results = [compiled(x, total) for x in on_device]
    torch.testing.assert_close(results, [step(x, on_cpu) for x in inputs], check_device=False)
    assert total.item() == on_cpu.item() and len(replays) >= 10 and len(set(replays)) == 2
    y, tail, view = results[-1]
    assert (tail.data_ptr(), view.data_ptr()) == (y[1:].data_ptr(), on_device[-1][1:].data_ptr())


def test_training_with_two_forward_passes_in_flight_and_kept_gradients(replays):
    def train(model, run):
        torch.manual_seed(1)
        optimizer, kept = torch.optim.SGD(model.parameters(), lr=0.1), []
        for step in range(21):
            if step == 14:  # Addresses take several steps to settle, more on some versions.
                replays.clear()
            batches = [torch.randn(4, 8).to(DEVICE) for _ in range(2 if step % 7 == 6 else 1)]
            loss = sum(run(x) for x in batches)
            loss.backward()
            optimizer.step()
            kept += [loss.detach(), model[0].weight.grad]
            optimizer.zero_grad()
        return kept

    model = nn.Sequential(nn.Linear(8, 8), nn.Tanh(), nn.Dropout(), nn.Linear(8, 1)).to(DEVICE)
    twin = copy.deepcopy(model)
    replayed = train(model, replaying(lambda x: model(x).square().mean()))
    assert len(replays) >= 13  # Both passes of six steps, and the first forward pass of the last.
    plain = train(twin, torch.compile(lambda x: twin(x).square().mean()))
    torch.testing.assert_close(replayed, plain, rtol=0, atol=0)


def test_an_input_that_is_read_beyond_its_elements_is_never_copied():
    compiled = replaying(lambda x: x.unsqueeze(0).as_strided([4], [1]) * 2)
    wholes = [torch.arange(8.0, device=DEVICE) + k for k in range(6)] * 2
    assert [compiled(x[:2]).tolist() for x in wholes] == [(x[:4] * 2).tolist() for x in wholes]


def test_a_reset_frees_the_captures_but_no_gradient(replays):
    def reserved():
        gc.collect()
        module.empty_cache()
        return module.memory_reserved()

    scale = torch.ones(1, device=DEVICE, requires_grad=True)
    x = torch.zeros(2**23, device=DEVICE)
    before = reserved()
    compiled = replaying(lambda: (x.cumsum(0) + scale).sum())
    for _ in range(4):
        (gradient,) = torch.autograd.grad(compiled(), scale)
    assert replays and reserved() >= before + x.nbytes
    replays.clear()
    torch.compiler.reset()
    assert reserved() < before + x.nbytes and gradient.item() == x.numel()


def test_what_cannot_be_captured_still_runs(replays, caplog):
    compiled = replaying(lambda x: torch.linalg.svdvals(x) * 2)
    x = torch.eye(2, device=DEVICE)
    assert [compiled(x).tolist() for _ in range(3)] == [[2, 2]] * 3
    assert not replays and "CPU fallback of aten::" in caplog.text


def test_a_scalar_on_the_cpu_is_read_at_every_call():
    compiled, x, scale = replaying(torch.mul), torch.ones(1, device=DEVICE), torch.zeros(())
    assert [compiled(x, scale.add_(1)).item() for _ in range(4)] == [1, 2, 3, 4]


def test_a_compiled_function_inside_a_users_capture():
    compiled, x, graph = replaying(torch.neg), torch.ones(2, device=DEVICE), module.Graph()
    for _ in range(3):
        compiled(x)
    with module.graph(graph):
        y = compiled(x)
    x.fill_(4)
    graph.replay()
    assert y.tolist() == [-4, -4]
