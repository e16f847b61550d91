"""Models with real weights match the CPU. `make models` runs this file, which needs the hub."""

import copy

import timm
import torch
import transformers
from models.test_architectures import assert_near

from torch_ext import DEVICE_NAME

SENTENCES = ["The best way to learn a language is", "Shaders run on any GPU."]


def on_both_sides(model, call, **inputs):
    """The device's result, then the CPU's."""
    moved = copy.deepcopy(model.eval()).to(DEVICE_NAME)
    with torch.inference_mode():
        actual = call(moved, **{name: x.to(DEVICE_NAME) for name, x in inputs.items()})
        return actual.cpu(), call(model, **inputs)


def image(batch):
    """Smooth patches of colour, which are more like a photograph than noise is."""
    return torch.nn.functional.interpolate(torch.randn(batch, 3, 7, 7), 224, mode="bicubic")


def test_distilgpt2_generates_the_cpus_tokens():
    name = "distilbert/distilgpt2"
    prompt = transformers.AutoTokenizer.from_pretrained(name)(SENTENCES[0], return_tensors="pt")
    actual, expected = on_both_sides(
        transformers.AutoModelForCausalLM.from_pretrained(name),
        lambda model, **x: model.generate(**x, max_new_tokens=32, no_repeat_ngram_size=3),
        **prompt,
    )
    assert actual.tolist() == expected.tolist()


def test_minilm_embeds_padded_sentences():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    batch = tokenizer(SENTENCES, padding=True, return_tensors="pt")
    model = transformers.AutoModel.from_pretrained(name)
    assert_near(*on_both_sides(model, lambda model, **x: model(**x)[0], **batch), 1e-5)


def test_resnet18():
    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    assert_near(*on_both_sides(model, lambda model, x: model(x), x=image(2)), 1e-5)


def test_vit():
    name = "google/vit-base-patch16-224"
    model = transformers.AutoModelForImageClassification.from_pretrained(name)
    assert_near(*on_both_sides(model, lambda model, x: model(x).logits, x=image(1)), 1e-5)


def test_whisper_tiny():
    name = "openai/whisper-tiny"
    seconds = torch.arange(32_000) / 16_000
    chirp = torch.sin(2 * torch.pi * (200 + 300 * seconds) * seconds).numpy()
    extract = transformers.AutoFeatureExtractor.from_pretrained(name)
    features = extract(chirp, sampling_rate=16_000, return_tensors="pt").input_features
    model = transformers.AutoModelForSpeechSeq2Seq.from_pretrained(name)

    def transcribe(model, x):
        return model.generate(x, max_new_tokens=8, language="en")

    tokens, expected = on_both_sides(model, transcribe, x=features)
    assert tokens.tolist() == expected.tolist()
    logits = on_both_sides(
        model, lambda model, x, y: model(x, decoder_input_ids=y).logits, x=features, y=tokens
    )
    assert_near(*logits, 1e-4)
