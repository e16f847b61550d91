import pytest
import torch
from ops.common import close, each, fails, has_float64
from torch.autograd import forward_ad
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention as attend

import torch_ext
from torch_ext._native import C
from torch_ext.testing import DEVICE

# The CPU has two kernels, which lay out their gradients differently.
matches = close.using(gradients=True, in_float64=True, rtol=1e-5, atol=5e-6, layout=False)


def inputs(queries, keys, depth=8, heads=(2,), shared=None, value_depth=None, dtype=torch.float32):
    shared = shared or heads
    shapes = (*heads, queries, depth), (*shared, keys, depth), (*shared, keys, value_depth or depth)
    return [torch.randn(shape).to(dtype) for shape in shapes]


def on_device(tensors):
    return [tensor.to(DEVICE).requires_grad_() for tensor in tensors]


def peak_bytes(call):
    torch.accelerator.reset_peak_memory_stats()
    before = torch.accelerator.memory_allocated()
    call()
    return torch.accelerator.max_memory_allocated() - before


@pytest.mark.core
def test_grouped_causal_heads_of_odd_sizes(tuning):
    # More queries than keys and the reverse, and each more than a workgroup takes.
    for queries, keys, scale in (70, 45, -0.7), (37, 131, None):
        arguments = inputs(queries, keys, 5, (2, 6), (2, 2), value_depth=7)
        matches(attend, *arguments, is_causal=True, enable_gqa=True, scale=scale)


def test_halves_with_a_boolean_mask(tuning):
    """Under the GPU's tuning, this test and the next run on tensor cores."""
    mask = torch.rand(2, 1, 70, 44) > 0.5
    mask[0, 0, 3] = False
    arguments = inputs(70, 44, 8, (2, 2), dtype=torch.half)
    matches.using(rtol=2e-3, atol=2e-3)(attend, *arguments, mask)


@pytest.mark.core
def test_halves_deeper_than_a_step_in_inference(tuning):
    query, key, value = inputs(40, 70, 36, value_depth=19, dtype=torch.half)
    # Scores that grow along the keys make each step rescale the sums, but not in every subgroup.
    query[:, 16:24] = 0
    key = key * torch.linspace(0.1, 8, 70).half().unsqueeze(1)
    matches.using(gradients=False, rtol=2e-3, atol=2e-3)(attend, query, key, value)


def test_heads_wider_than_a_workgroup_sums():
    matches.using(gradients=False)(attend, *inputs(3, 5, 4, value_depth=520))


@each("dtype", [torch.float64, torch.bfloat16])
def test_other_dtypes(dtype):
    tolerance = 1e-13 if dtype == torch.float64 else 1e-2
    check = matches.using(rtol=tolerance, atol=tolerance, allow_fallback=not has_float64())
    check(attend, *inputs(5, 9, 4, dtype=dtype))


def test_decoding_splits_the_keys(tuning):
    query, key, value = inputs(1, 2100, 4, (2,), (1,))
    mask = torch.randn(2, 1, 2100)
    # Some parts see no key, and one head none at all.
    mask[0, :, :1500] = mask[1] = -torch.inf
    matches.using(gradients=False)(attend, query, key, value, mask)


@pytest.mark.core
def test_pieces_of_both_lengths_join():
    C.tune(["attention_stretch=1024", "attention_launch=1"])
    try:
        arguments = inputs(37, 41, 5, (2, 6), (2, 2), value_depth=7)
        matches(attend, *arguments, is_causal=True, enable_gqa=True)
    finally:
        C.tune([])


@pytest.mark.parametrize("shape", [(12,), (7, 1), (3, 7, 12), (2, 1, 1, 12), (2, 3, 7, 12)])
def test_gradient_of_a_broadcast_mask(shape):
    # The CPU's fused kernel takes masks of 2 or 4 dimensions only.
    def biased(query, key, value, mask):
        return attend(query, key, value, mask.expand(2, 3, 7, 12) if query.is_cpu else mask)

    matches(biased, *inputs(7, 12, heads=(2, 3)), torch.randn(shape))


def test_gradient_of_a_small_mask_over_many_scores():
    """The scores' gradient is summed in two pieces, and the second must know its positions."""
    arguments = *inputs(840, 840, heads=(2, 3)), torch.randn(840)

    def causal(query, key, value, mask):
        if query.is_cpu:
            return attend(query, key, value, mask + torch.full((840, 840), -torch.inf).triu(1))
        return attend(query, key, value, mask, is_causal=True)

    matches.using(atol=1e-4)(causal, *arguments)


def test_the_lowest_mask_value_hides_keys_unless_it_covers_the_row():
    mask = torch.zeros(7, 12)
    mask[:, 5:] = mask[2] = torch.finfo(torch.float32).min
    matches(attend, *inputs(7, 12, heads=(2, 3)), mask)


def test_special_values_stay_in_their_rows():
    query, key, value = inputs(7, 12, heads=(2, 3))
    mask = torch.zeros(7, 12)
    query[0, 1, 2, 3] = mask[4, 11] = torch.nan
    mask[5, 0] = torch.inf
    # This choice takes the plain formula on the CPU, and the fused kernel here.
    with sdpa_kernel([SDPBackend.MATH, SDPBackend.EFFICIENT_ATTENTION]):
        matches.using(gradients=False)(attend, query, key, value, mask)


@pytest.mark.parametrize(
    ("query", "key", "value", "grouped"),
    [
        ((), (), (), False),
        ((3,), (2, 3), (2, 1), False),
        ((2, 1), (3,), (), False),
        ((2, 2, 3), (2, 1, 3), (1, 2, 3), False),
        ((6,), (2,), (3,), True),
    ],
)
def test_batches_and_heads_broadcast(query, key, value, grouped):
    arguments = torch.randn(*query, 7, 8), torch.randn(*key, 12, 8), torch.randn(*value, 12, 8)
    matches.using(gradients=False, layout=True)(attend, *arguments, enable_gqa=grouped)


def test_strided_inputs_and_the_outputs_layout():
    def of_packed(packed):
        return attend(*packed.permute(2, 0, 3, 1, 4))

    def of_transposed(query, key, value):
        return attend(query.mT, key[..., 1::2], value[..., :1].expand(-1, -1, 8)).sum()

    matches.using(layout=True, gradients=False)(of_packed, torch.randn(2, 7, 3, 3, 8))
    matches(of_transposed, torch.randn(2, 8, 7), torch.randn(2, 12, 16), torch.randn(2, 12, 1))


def test_dropout_drops_the_same_weights_in_every_pass():
    query, key, value = inputs(33, 24, 4, (4,), (2,), value_depth=24)
    mask, gradient = torch.randn(33, 24), torch.randn(4, 33, 24)

    def dropping(*arguments):
        torch.manual_seed(1)
        return attend(*arguments, dropout_p=0.3, enable_gqa=True)

    arguments = on_device([query, key, value, mask])
    identity = torch.eye(24).repeat(2, 1, 1).to(DEVICE)
    kept = dropping(*arguments[:2], identity, arguments[3]).cpu() != 0
    assert 0.67 < kept.float().mean() < 0.73
    assert len(kept.flatten(0, 1).unique(dim=0)) == 4 * 33

    leaves = [tensor.requires_grad_() for tensor in (query, key, value, mask)]
    weights = (query @ key.repeat_interleave(2, 0).mT / 2 + mask).softmax(-1) * kept / 0.7
    out = weights @ value.repeat_interleave(2, 0)
    expected = out, *torch.autograd.grad(out, leaves, gradient)
    for create_graph in False, True:
        out = dropping(*arguments)
        found = torch.autograd.grad(out, arguments, gradient.to(DEVICE), create_graph=create_graph)
        torch.testing.assert_close((out, *found), expected, check_device=False)

    assert not attend(*arguments, dropout_p=0.3, enable_gqa=True).equal(out)
    assert not attend(*arguments, dropout_p=1.0, enable_gqa=True).any()


def test_second_and_forward_derivatives():
    def penalty(x, mask):
        (slope,) = torch.autograd.grad(attend(x, x, x, mask).square().sum(), x, create_graph=True)
        return slope

    def tangent(x):
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(attend(forward_ad.make_dual(x, x.cos()), x, x)).tangent

    x = torch.randn(2, 7, 8)
    check = matches.using(rtol=1e-4, atol=1e-4)
    check(penalty, x.clone().requires_grad_(), torch.randn(7, 7, requires_grad=True))
    check.using(gradients=False)(tangent, x)
    check.using(gradients=False)(torch.func.grad(lambda x: attend(x, x, x).square().sum()), x)


def test_memory_is_linear_unless_the_plain_formula_is_chosen():
    arguments = on_device(inputs(512, 512, heads=(2, 3)))
    mask = torch.zeros(512, 512, device=DEVICE)

    def step():
        torch.autograd.grad(attend(*arguments, mask), arguments, arguments[0].detach())

    assert peak_bytes(step) < 6 * arguments[0].nbytes
    with sdpa_kernel(SDPBackend.MATH), torch.no_grad():
        assert peak_bytes(lambda: attend(*arguments)) > 6 * mask.nbytes


def test_meta_kernels_agree_with_the_device():
    def layouts(device):
        query, key, value = torch.ones(2, 7, 3, 3, 8, device=device).permute(2, 0, 3, 1, 4)
        arguments = query, key, value, torch.ones(7, 7, device=device).t(), None, 0.0, False, None
        results = torch.ops.torch_ext.attention(*arguments)
        results += torch.ops.torch_ext.attention_backward(*arguments, *results, query, [True] * 4)
        return [(result.shape, result.stride(), result.dtype) for result in results]

    with torch_ext.strict():
        assert layouts("meta") == layouts(DEVICE)


def test_empty_inputs():
    matches.over(attend, [inputs(0, 3), inputs(3, 0), inputs(3, 3, heads=(0, 2))])


def test_bad_arguments():
    query, key, value = inputs(3, 5, heads=(4,))
    fails(attend, query, key[..., :4], value)
    fails(attend, query, key, value[:, :4])
    fails(attend, query, key[:2], value[:2])
    fails(attend, query, key[:3], value[:3], enable_gqa=True)
    fails(attend, query[0], key[0], value[0], enable_gqa=True)
    fails(attend, query, key.double(), value)
    fails(attend, query, key, value, torch.ones(3, 4))
    fails(attend, query, key, value, torch.ones(3, 5, dtype=torch.long))
    fails(attend, query, key, value, dropout_p=1.5)
    with pytest.raises(RuntimeError, match="same device"):
        attend(*on_device([query, key, value]), torch.ones(3, 5))
    with sdpa_kernel([]), pytest.raises(RuntimeError, match="No viable backend"):
        attend(*on_device([query, key, value]))
