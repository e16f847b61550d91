import pytest
import torch
from ops.common import close, fails
from torch import nn

pytestmark = pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")

matches = close.using(rtol=1e-4, atol=1e-5)
# The last sequence is all padding, and none fills the batch.
PADDING = torch.arange(6) >= torch.tensor([[5], [2], [0]])
CAUSAL = torch.ones(6, 6, dtype=torch.bool).triu(1)


@pytest.fixture(autouse=True)
def inference():
    with torch.no_grad():
        yield


def randomised(module):
    for parameter in module.parameters():
        parameter.normal_(std=0.3)
    return module.eval()


@pytest.mark.parametrize("padding", [None, PADDING, PADDING.flip(1)], ids=["none", "right", "left"])
def test_encoder(padding):
    layer = nn.TransformerEncoderLayer(16, 2, 8, batch_first=True)
    encoder = randomised(nn.TransformerEncoder(layer, 2))
    matches(encoder, torch.randn(3, 6, 16), src_key_padding_mask=padding)


def test_encoder_layer_with_both_masks_and_the_norm_first():
    layer = nn.TransformerEncoderLayer(16, 2, 8, 0, "gelu", batch_first=True, norm_first=True)
    matches(randomised(layer), torch.randn(3, 6, 16), CAUSAL, PADDING)


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("masks", [{}, {"attn_mask": CAUSAL}, {"key_padding_mask": PADDING}])
def test_multi_head_attention_with_weights(masks, average):
    def attend(module, x, **options):
        return module(x, x, x, **options)

    module = randomised(nn.MultiheadAttention(16, 2, batch_first=True))
    matches(attend, module, torch.randn(3, 6, 16), average_attn_weights=average, **masks)


def test_multi_head_attention_of_nested_sequences():
    def attend(module, x):
        nested = torch.nested.as_nested_tensor([x[0, :5], x[1, :2]])
        out, weights = module(nested, nested, nested)
        return out.to_padded_tensor(0), weights

    matches(
        attend, randomised(nn.MultiheadAttention(16, 2, batch_first=True)), torch.randn(2, 6, 16)
    )


def test_native_attention_of_distinct_inputs():
    query, key, value = torch.randn(3, 3, 6, 16)
    weights = [torch.randn(shape) / 4 for shape in ((48, 16), (48,), (16, 16), (16,))]
    attend = torch._native_multi_head_attention
    matches(attend, query, key, value, 16, 2, *weights)
    fails(attend, query, key[:, :4], value, 16, 2, *weights)
    fails(attend, query, key, value, 16, 3, *weights)
    fails(attend, query, key, value, 16, 2, *weights[2:], *weights[2:])
