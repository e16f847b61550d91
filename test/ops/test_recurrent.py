import pytest
import torch
from ops.common import close, each
from torch import nn
from torch._dynamo import compiled_autograd
from torch.autograd import forward_ad
from torch.nn.utils.rnn import pack_padded_sequence
from torch.utils.checkpoint import checkpoint

import torch_ext
from torch_ext.testing import DEVICE, OnCpu
from torch_ext.testing.operands import sample

aten = torch.ops.aten
DTYPES = [torch.float32, torch.float16, torch.bfloat16, torch.float64]
trains = close.using(gradients=True, rtol=1e-4, atol=1e-5, layout=False)


def lstm_by_hand(gates, more_gates, cell, bias, more_bias):
    admit, keep, candidate, emit = (gates + more_gates + bias + more_bias).chunk(4, 1)
    cell = keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * cell.tanh(), cell


@each("dtype", DTYPES, core=[torch.float32, torch.float64])
@pytest.mark.parametrize(("cell", "gates"), [("lstm", 4), ("gru", 3)])
def test_one_step(cell, gates, dtype):
    """Enough rows for a small binding range to split, and gates that are strided and saturate."""
    shapes = [(130, 37 * gates), (130, 74 * gates), (130, 37), 37 * gates, 37 * gates]
    first, second, *rest = (sample(shape, dtype, -9, 9, seed=k) for k, shape in enumerate(shapes))
    epsilon = torch.finfo(dtype).eps
    close.using(gradients=True, in_float64=True, rtol=8 * epsilon, atol=80 * epsilon, layout=False)(
        lambda *tensors: getattr(aten, f"_thnn_fused_{cell}_cell")(*tensors)[:-1],
        first,
        second[:, ::2],
        *rest,
    )


@each("used", [0, 1])
def test_an_lstm_needs_the_gradient_of_only_one_result(used):
    def step(*tensors):
        cell = lstm_by_hand if tensors[0].is_cpu else aten._thnn_fused_lstm_cell
        return cell(*tensors)[used]

    shapes = [(3, 20), (3, 20), (3, 5), 20, 20]
    check = close.using(gradients=True, signed_zeros=False)
    check(step, *(sample(shape, seed=k) for k, shape in enumerate(shapes)))


LAYERS = {
    "lstm": lambda: nn.LSTM(4, 5, 2, bidirectional=True),
    "projected": lambda: nn.LSTM(4, 5, proj_size=3, bias=False),
    "gru": lambda: nn.GRU(4, 5, 2, bidirectional=True, batch_first=True),
    "rnn": lambda: nn.RNN(4, 5, bidirectional=True),
}


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@each("packed", [False, True])
@each("name", list(LAYERS))
def test_layers_train(name, packed):
    def run(layer, x, lengths):
        if not packed:
            return layer(x)
        output, state = layer(pack_padded_sequence(x, lengths, enforce_sorted=False))
        return output.data, state

    trains(run, LAYERS[name](), sample((4, 3, 4), low=-1, high=1), OnCpu(torch.tensor([2, 4, 1])))


@each("name", ["lstm", "gru"])
def test_a_given_state_inference_and_second_derivatives(name):
    def infer(layer, x, state):
        with torch.inference_mode():
            return layer(x, state)

    def penalty(layer, x, state):
        leaves = [x, *layer.parameters()]
        slopes = torch.autograd.grad(layer(x, state)[0].sum(), leaves, create_graph=True)
        return torch.autograd.grad(sum(slope.square().sum() for slope in slopes), leaves)

    x, hidden = sample((3, 3, 4), low=-1, high=1), sample((4, 3, 5), low=-1, high=1)
    state = (hidden, -hidden) if name == "lstm" else hidden
    trains.using(gradients=False)(infer, LAYERS[name](), x, state)
    trains.using(gradients=False)(penalty, LAYERS[name](), x.requires_grad_(), state)


@each("name", ["lstm", "projected", "gru"])
def test_a_step_takes_one_product_each_way(name):
    def products(steps):
        x = torch.zeros(steps, steps, 4, device=DEVICE)
        with torch_ext.profile() as profile, torch.autocast(DEVICE.type, torch.bfloat16):
            layer(x)[0].sum().backward()
        return sum(row.calls for row in profile.shaders if row.name.startswith("product"))

    layer = LAYERS[name]().to(DEVICE)
    recurrent_weights = sum("weight_h" in name for name, _ in layer.named_parameters())
    assert products(4) - products(3) == 2 * recurrent_weights


@each("frozen", ["weight_hh_l0", "bias_hh_l0", "weight_ih_l0"])
@each("name", ["lstm", "gru"])
def test_some_parameters_and_results_take_no_part(name, frozen):
    def gradients(layer, x):
        getattr(layer, frozen).requires_grad_(False)
        loss = layer(x)[0][:2, :2, :5].sum()
        wanted = [parameter for parameter in layer.parameters() if parameter.requires_grad]
        # The first pass asks for nothing of the steps' weights, and must leave nothing behind.
        first = torch.autograd.grad(loss, layer.bias_ih_l0, retain_graph=True)
        return first, torch.autograd.grad(loss, wanted)

    check = trains.using(gradients=False, signed_zeros=False)
    check(gradients, LAYERS[name](), sample((4, 3, 4), low=-1, high=1))


@pytest.mark.filterwarnings("ignore:Complex modules")
@each("name", ["lstm", "gru"])
def test_complex_layers(name):
    layer, x = LAYERS[name]().to(torch.complex64), sample((3, 2, 4), torch.complex64, -1, 1)
    for parameter in layer.parameters():
        parameter.data *= 0.5 + 0.5j
    trains.using(signed_zeros=False)(layer, x)


def test_checkpoints_and_compiled_autograd(fresh_compiler):
    def gradients(layer, x):
        checkpoint(layer, x, use_reentrant=False)[0].sum().backward()
        loss = layer(x)[0].sum()
        with compiled_autograd._enable(torch.compile(backend="eager")):
            loss.backward()
        return [parameter.grad for parameter in layer.parameters()]

    trains.using(gradients=False)(gradients, nn.GRU(4, 5), sample((3, 2, 4), low=-1, high=1))


def test_dropout_acts_between_layers_in_training():
    layer, x = nn.GRU(4, 5, 2, dropout=1), sample((3, 2, 4))
    trains(layer, x)
    trains(layer.eval(), x)


@each("name", ["lstm", "gru"])
def test_autocast(name):
    layer, x = LAYERS[name](), sample((3, 3, 4), low=-1, high=1)
    expected = layer(x)[0]
    with torch.autocast(DEVICE.type, torch.bfloat16):
        output = layer.to(DEVICE)(x.to(DEVICE))[0]
    assert output.dtype == torch.bfloat16
    torch.testing.assert_close(output.cpu().float(), expected, rtol=0, atol=0.01)


@pytest.mark.filterwarnings("ignore:.*torch.jit.script", "ignore:TF32")
@each("name", ["lstm", "gru"])
def test_function_transforms(name):
    def slopes(layer, x):
        with forward_ad.dual_level():
            dual = forward_ad.unpack_dual(layer(forward_ad.make_dual(x, x))[0])
        return torch.func.jvp(lambda x: layer(x)[0], (x,), (x,)), tuple(dual)

    with torch.backends.mkldnn.flags(enabled=False):  # Its LSTM has no forward derivative.
        trains.using(gradients=False)(slopes, LAYERS[name](), sample((2, 2, 4), low=-1, high=1))


def test_gates_of_the_wrong_size_raise():
    gates, cell = torch.zeros(2, 12, device=DEVICE), torch.zeros(2, 4, device=DEVICE)
    with pytest.raises(RuntimeError, match=r"size \[2, 16\]"):
        aten._thnn_fused_lstm_cell(gates, gates, cell)
