"""Times a Llama that decodes at batch 1, eager and replayed, beside CUDA where there is one."""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path

import peers
import torch
from architectures import Size, llama
from measure import Row
from torch import Tensor, nn

NEW_TOKENS = 32


def decoder(model: nn.Module, prompt: Tensor, replayed: bool) -> Callable[[], Tensor]:
    """A function that decodes greedily with a static cache, and gives each new token's logits."""
    from transformers import StaticCache

    cache = StaticCache(config=model.config, max_cache_len=prompt.size(1) + NEW_TOKENS)

    def eager(tokens: Tensor) -> tuple[Tensor, Tensor]:
        logits = model(tokens, past_key_values=cache).logits[:, -1:]
        return logits.argmax(-1), logits

    step = torch.compile(eager, mode="reduce-overhead", fullgraph=True) if replayed else eager

    @torch.no_grad()
    def decode() -> Tensor:
        cache.reset()
        steps = [eager(prompt)]
        while len(steps) < NEW_TOKENS:
            # CUDA's next replay would overwrite the outputs.
            token, logits = step(steps[-1][0])
            steps.append((token.clone(), logits.clone()))
        return torch.cat([logits for _, logits in steps], 1)

    return decode


def _measure(size: Size, device: str, name: str) -> Row:
    task = llama(size).copy_to(device, torch.bfloat16 if size == "large" else torch.float32)
    row: Row = {}
    for mode, replayed in {"eager": False, "compiled and replayed": True}.items():
        decode = decoder(task.model.eval(), task.inputs["input_ids"][:1, :8], replayed)
        times = []
        for _ in range(4):
            start = time.perf_counter()
            decode()
            torch.accelerator.synchronize()
            times.append(time.perf_counter() - start)
        row[f"{name}, {mode}"] = (
            f"{NEW_TOKENS / min(times):.0f} tokens/s, first run {times[0]:.1f} s"
        )
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, help="also write the rates here")
    options = parser.parse_args()
    with peers.present() as others:
        # Imported here, because a peer imports this file and must keep its own accelerator.
        from torch_ext import DEVICE_NAME, device

        size: Size = "small" if device.get_device_properties().is_software else "large"
        row = _measure(size, DEVICE_NAME, "device")
        for peer in others:
            if peer.name == "cuda":
                row |= peer.measure(_measure, size, patience=600)
    for label, result in row.items():
        print(f"{label}: {result}")
    if options.json:
        options.json.write_text(json.dumps(row, indent=1))


if __name__ == "__main__":
    main()
