import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from torch_ext import device as module
from torch_ext.testing import DEVICE


def captured(function, **options):
    graph = module.Graph()
    with module.graph(graph, **options):
        result = function()
    return graph, result


def ones(size=4):
    return torch.ones(size, device=DEVICE)


@pytest.mark.core
def test_a_capture_runs_nothing_and_each_replay_reads_its_inputs_anew():
    x, count = ones(), ones()

    def step():
        assert module.is_current_stream_capturing()
        count.add_(1)
        return (x * 2 + torch.tensor([0.0, 1, 2, 3], device=DEVICE)).cumsum(0)

    graph, y = captured(step)
    assert count.tolist() == [1] * 4 and not module.is_current_stream_capturing()
    results = []
    for value in range(3):
        x.copy_(torch.full((4,), value))
        graph.replay()
        results.append(y + 0)
    assert [r.tolist() for r in results] == [[0, 1, 3, 6], [2, 5, 9, 14], [4, 9, 15, 22]]
    assert count.tolist() == [4] * 4


def test_a_graph_longer_than_one_submission():
    x = ones()
    graph, _ = captured(lambda: [x.add_(1).neg_() for _ in range(2101)])
    graph.replay()
    assert x.tolist() == [-2] * 4


@pytest.mark.core
def test_no_other_tensor_gets_a_graphs_memory():
    x = ones(1000)
    graph, y = captured(lambda: (x + 1) * 3)
    module.empty_cache()
    others = [ones(1000) for _ in range(4)]
    graph.replay()
    assert y.sum().item() == 6000 and [other.sum().item() for other in others] == [1000] * 4


def test_memory_returns_once_the_graph_and_its_replays_are_over():
    x = ones(2**20)
    module.empty_cache()
    before = module.memory_reserved()
    graph, _ = captured(lambda: x.copy_(x * 2))
    module.empty_cache()
    assert module.memory_reserved() > before
    graph.replay()
    del graph
    module.empty_cache()
    assert (module.memory_reserved(), x[-1].item()) == (before, 2)


def test_graphs_share_a_pool():
    x = ones(2**20)
    first, y = captured(lambda: (x * 2)[:2].clone(), pool=module.graph_pool_handle())
    reserved = module.memory_reserved()
    second, z = captured(lambda: (x * 3)[:2] + y, pool=first.pool())
    assert (module.memory_reserved(), second.pool()) == (reserved, first.pool())
    first.replay()
    second.replay()
    assert z.tolist() == [5, 5]


def draws_of_each_kind(generator):
    x = ones(5000)
    heads = torch.ones(1, 1, 8, 8, device=DEVICE).cumsum(2) / 8
    return [
        torch.rand_like(x),
        torch.randn(3, device=DEVICE, generator=generator),
        functional.dropout(x),
        torch.randperm(9, device=DEVICE),
        torch.multinomial(x[:20], 1),
        functional.scaled_dot_product_attention(heads, heads, heads, dropout_p=0.5),
    ]


def uniform_draws(generator):
    return [torch.rand(5000, device=DEVICE, generator=g) for g in (None, generator, None)]


@pytest.mark.parametrize(
    "draws", [pytest.param(uniform_draws, marks=pytest.mark.core), draws_of_each_kind]
)
def test_replays_draw_what_eager_mode_would(draws):
    generator = torch.Generator(DEVICE)

    def sequence(run):
        torch.manual_seed(5)
        generator.manual_seed(6)
        return [[x.tolist() for x in (*run(), torch.rand(1, device=DEVICE))] for _ in range(3)]

    state = module.get_rng_state()
    graph, results = captured(lambda: draws(generator))
    assert torch.equal(module.get_rng_state(), state)
    replayed = sequence(lambda: graph.replay() or results)
    assert replayed == sequence(lambda: draws(generator)) and replayed[0] != replayed[1]


def test_more_draws_than_one_table_of_states_holds():
    def draws():
        return [torch.rand(1, device=DEVICE) for _ in range(4100)][4090:]

    graph, results = captured(draws)
    graph.replay()
    torch.manual_seed(0)
    assert torch.cat(results).tolist() == torch.cat(draws()).tolist()


def test_a_whole_training_step_with_dropout_and_recomputation():
    def trained(replay):
        torch.manual_seed(0)
        model = nn.Sequential(nn.Linear(8, 8), nn.Dropout(), nn.Tanh()).to(DEVICE)
        optimizer = torch.optim.Adam(model.parameters(), lr=0.1, fused=True, capturable=True)
        x = torch.randn(4, 8).to(DEVICE)

        def step():
            optimizer.zero_grad()
            checkpoint(model, x, use_reentrant=False).square().mean().backward()
            optimizer.step()

        step()
        run = captured(step)[0].replay if replay else step
        for _ in range(3):
            run()
        return [p.tolist() for p in model.parameters()]

    assert trained(replay=True) == trained(replay=False)


@pytest.mark.core
def test_a_stream_joins_a_capture_by_waiting_for_it():
    x, eager, (joined, apart) = ones(), ones(), (module.Stream(), module.Stream())
    module.synchronize()

    def fork_and_join():
        doubled = x * 2
        joined.wait_stream(module.current_stream())
        with module.stream(joined):
            x.add_(doubled)
        with module.stream(apart):
            eager.add_(1)
        module.current_stream().wait_stream(joined)
        return x + 1

    graph, y = captured(fork_and_join)
    module.synchronize()
    assert (x[0].item(), eager[0].item()) == (1, 2)
    graph.replay()
    with module.stream(joined):  # It comes after the first, with no event between them.
        graph.replay()
        assert (y[0].item(), eager[0].item()) == (10, 2)


@pytest.mark.core
def test_a_fault_in_a_replay_is_raised_once():
    x, index = ones(), torch.tensor([9], device=DEVICE)
    graph, y = captured(lambda: x[index] + x[index])
    graph.replay()
    with pytest.raises(IndexError):
        module.synchronize()
    index.zero_()
    graph.replay()
    assert y.item() == 2


REFUSED = {
    "item": (lambda x: x[0].item(), "A wait for the device"),
    "nonzero": (torch.nonzero, "A wait for the device"),
    "synchronize": (lambda x: module.synchronize(), "A wait for the device"),
    "event": (lambda x: module.current_stream().record_event().synchronize(), "A wait"),
    "pinned": (lambda x: x.to("cpu", non_blocking=True), "pinned memory"),
    "fallback": (lambda x: torch.linalg.svdvals(x.view(2, 2)), "CPU fallback of aten::"),
    "seed": (lambda x: torch.manual_seed(1), "Seeding"),
    "nested": (lambda x: captured(x.neg), "Another capture"),
}


@pytest.mark.parametrize("request_", REFUSED)
def test_what_cannot_be_captured_raises_and_the_device_goes_on(request_):
    use, reason = REFUSED[request_]
    x, graph, state = ones(), module.Graph(), module.get_rng_state()
    with pytest.raises(RuntimeError, match=f"{reason}.* cannot be captured"), module.graph(graph):
        use(x.uniform_())
    assert x.tolist() == [1] * 4 and torch.equal(module.get_rng_state(), state)
    with module.graph(graph):
        x.neg_()
    graph.replay()
    assert x.tolist() == [-1] * 4


def test_a_capture_fails_even_if_its_error_is_caught():
    graph = module.Graph()
    with (
        pytest.raises(RuntimeError, match="capture has failed: A wait"),
        module.graph(graph),
        pytest.raises(RuntimeError),
    ):
        ones().cpu()
    with pytest.raises(RuntimeError, match="no finished capture"):
        graph.replay()


def test_a_graph_takes_a_second_capture_only_after_a_reset():
    x = ones()
    graph, _ = captured(x.neg_)
    with pytest.raises(RuntimeError, match="reset"):
        graph.capture_begin()
    with pytest.raises(RuntimeError, match="not capturing"):
        graph.capture_end()
    with pytest.raises(RuntimeError, match="replay of another graph"):
        captured(graph.replay)
    graph.reset()
    graph.capture_begin()
    x.mul_(3)
    graph.capture_end()
    graph.replay()
    assert x.tolist() == [3] * 4


@pytest.mark.core
@pytest.mark.skipif(not hasattr(torch.accelerator, "Graph"), reason="New in PyTorch 2.12")
def test_pytorchs_generic_graph():
    x, pool = ones(), module.graph_pool_handle()
    graph = torch.accelerator.Graph(pool=pool)
    with torch.Stream(DEVICE) as stream, graph:
        assert stream.is_capturing()
        x += 1
    graph.replay()
    graph.replay()
    assert (x.tolist(), graph.pool()) == ([3] * 4, pool)
