"""Teaches a small Llama to write like a text file, byte by byte. It needs transformers."""

import argparse
from pathlib import Path

import torch
from tqdm import trange
from transformers import LlamaConfig, LlamaForCausalLM

import torch_ext

BATCH, LENGTH = 16, 64

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("text", nargs="?", type=Path, default=argparse.__file__)
parser.add_argument("--steps", type=int, default=200)
parser.add_argument("--bfloat16", action="store_true", help="train under autocast")
options = parser.parse_args()

device = torch_ext.DEVICE_NAME
text = options.text.read_bytes()
if len(text) < LENGTH:
    parser.error(f"the text must have at least {LENGTH} bytes")
passages = torch.frombuffer(bytearray(text), dtype=torch.uint8).to(device).unfold(0, LENGTH, 1)

config = LlamaConfig(
    vocab_size=256,
    hidden_size=128,
    intermediate_size=384,
    num_hidden_layers=2,
    num_attention_heads=4,
)
model = LlamaForCausalLM(config).to(device)
optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3, fused=True)

for _ in (progress := trange(options.steps, unit="step")):
    batch = passages[torch.randint(len(passages), (BATCH,), device=device)].long()
    with torch.autocast(device, torch.bfloat16, enabled=options.bfloat16):
        loss = model(batch, labels=batch).loss
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    optimizer.zero_grad()
    progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)

written = model.generate(passages[:1, :8].long(), max_new_tokens=LENGTH - 8, do_sample=True)
print(bytes(written[0].tolist()).decode(errors="replace"))
