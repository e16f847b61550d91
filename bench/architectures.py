"""Whole models with random weights, for the benchmarks and the tests.

Each comes in three sizes: for tests, for a software driver and for a GPU. This file never imports
torch_ext, and imports a library only when one of its models is built.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

Size = Literal["tiny", "small", "large"]
SIZES: tuple[Size, ...] = ("tiny", "small", "large")
T = TypeVar("T")


@dataclass
class Task:
    """A model with one batch. The target holds classes, or else the values to predict."""

    model: nn.Module
    inputs: dict[str, Tensor]
    target: Tensor

    def copy_to(self, device: str, dtype: torch.dtype = torch.float32) -> "Task":
        def move(tensor: Tensor) -> Tensor:
            return tensor.to(device, dtype if tensor.is_floating_point() else None)

        inputs = {name: move(tensor) for name, tensor in self.inputs.items()}
        model = copy.deepcopy(self.model).to(device)
        return Task(model if dtype == torch.float32 else model.to(dtype), inputs, move(self.target))

    def predict(self) -> Tensor:
        output = self.model(**self.inputs)
        prediction: Tensor = output if isinstance(output, Tensor) else output[0]
        return prediction

    def loss(self) -> Tensor:
        if self.target.is_floating_point():
            return functional.mse_loss(self.predict(), self.target)
        return functional.cross_entropy(self.predict().flatten(0, -2), self.target.flatten())


def _pick(size: Size, *choices: T) -> T:
    return choices[SIZES.index(size)]


def _next_tokens(model: nn.Module, vocabulary: int, batch: int, length: int) -> Task:
    tokens = torch.randint(vocabulary, (batch, length + 1))
    return Task(model, {"input_ids": tokens[:, :-1].clone()}, tokens[:, 1:].clone())


def _images(model: nn.Module, batch: int, side: int, classes: int) -> Task:
    return Task(model, {"x": torch.randn(batch, 3, side, side)}, torch.randint(classes, (batch,)))


def llama(size: Size) -> Task:
    from transformers import LlamaConfig, LlamaForCausalLM

    width, layers, heads, vocabulary, batch, length = _pick(
        size, (32, 2, 4, 64, 2, 16), (512, 4, 8, 8192, 2, 128), (1024, 12, 16, 32000, 4, 512)
    )
    config = LlamaConfig(
        vocab_size=vocabulary,
        hidden_size=width,
        intermediate_size=width * 11 // 4,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        num_key_value_heads=heads // 2,
        tie_word_embeddings=True,
        eos_token_id=None,
    )
    return _next_tokens(LlamaForCausalLM(config), vocabulary, batch, length)


def bert(size: Size) -> Task:
    from transformers import BertConfig, BertForSequenceClassification

    width, layers, heads, batch, length = _pick(
        size, (32, 2, 4, 2, 16), (384, 4, 12, 4, 96), (768, 12, 12, 16, 256)
    )
    config = BertConfig(
        vocab_size=1000,
        hidden_size=width,
        intermediate_size=4 * width,
        num_hidden_layers=layers,
        num_attention_heads=heads,
    )
    lengths = torch.randint(length // 2, length, (batch, 1))
    inputs = {
        "input_ids": torch.randint(1000, (batch, length)),
        "attention_mask": (torch.arange(length) < lengths).long(),
    }
    return Task(BertForSequenceClassification(config), inputs, torch.randint(2, (batch,)))


def resnet(size: Size) -> Task:
    from timm.models.resnet import BasicBlock, Bottleneck, ResNet

    block, depths, channels, classes, batch, side = _pick(
        size,
        (BasicBlock, (1, 1, 1, 1), (8, 8, 16, 16), 10, 8, 32),
        (BasicBlock, (2, 2, 2, 2), (64, 128, 256, 512), 1000, 4, 112),
        (Bottleneck, (3, 4, 6, 3), (64, 128, 256, 512), 1000, 32, 224),
    )
    model = ResNet(block, depths, num_classes=classes, channels=channels)
    return _images(model, batch, side, classes)


def vit(size: Size) -> Task:
    from timm.models.vision_transformer import VisionTransformer

    width, layers, heads, batch, side = _pick(
        size, (32, 2, 4, 2, 48), (192, 6, 3, 4, 224), (768, 12, 12, 32, 224)
    )
    model = VisionTransformer(side, embed_dim=width, depth=layers, num_heads=heads, num_classes=100)
    return _images(model, batch, side, 100)


class _LanguageLstm(nn.Module):
    def __init__(self, vocabulary: int, width: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(vocabulary, width)
        self.lstm = nn.LSTM(width, width, num_layers=2, batch_first=True)
        self.head = nn.Linear(width, vocabulary)

    def forward(self, input_ids: Tensor) -> Tensor:
        logits: Tensor = self.head(self.lstm(self.embed(input_ids))[0])
        return logits


def lstm(size: Size) -> Task:
    width, vocabulary, batch, length = _pick(
        size, (32, 64, 4, 6), (256, 4096, 32, 24), (1024, 32000, 64, 64)
    )
    return _next_tokens(_LanguageLstm(vocabulary, width), vocabulary, batch, length)


def unet(size: Size) -> Task:
    from diffusers import UNet2DConditionModel

    width, batch, side = _pick(size, (8, 2, 8), (64, 2, 16), (320, 4, 64))
    model = UNet2DConditionModel(
        block_out_channels=(width, 2 * width),
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
        layers_per_block=1,
        norm_num_groups=min(width // 2, 32),
        cross_attention_dim=2 * width,
        attention_head_dim=min(width // 4, 8),
    )
    inputs = {
        "sample": torch.randn(batch, 4, side, side),
        "timestep": torch.randint(1000, (batch,)),
        "encoder_hidden_states": torch.randn(batch, side + 13, 2 * width),
    }
    return Task(model, inputs, torch.randn(batch, 4, side, side))


ARCHITECTURES: dict[str, Callable[[Size], Task]] = {
    build.__name__: build for build in (llama, bert, resnet, vit, lstm, unet)
}
