"""Continues a text with a language model from the Hugging Face hub. It needs transformers."""

import argparse
import time

from transformers import AutoModelForCausalLM, AutoTokenizer, TextStreamer

import torch_ext

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("prompt", nargs="?", default="The best way to learn a language is")
parser.add_argument("--model", default="distilbert/distilgpt2", help="a name or a folder")
parser.add_argument("--tokens", type=int, default=40)
options = parser.parse_args()

tokenizer = AutoTokenizer.from_pretrained(options.model)
model = AutoModelForCausalLM.from_pretrained(options.model).to(torch_ext.DEVICE_NAME)
prompt = tokenizer(options.prompt, return_tensors="pt").to(model.device)

start = time.perf_counter()
tokens = model.generate(
    **prompt,
    max_new_tokens=options.tokens,
    do_sample=True,
    top_p=0.9,
    pad_token_id=tokenizer.eos_token_id,
    streamer=TextStreamer(tokenizer),
)
count = tokens.numel() - prompt.input_ids.numel()
print(f"{count} tokens in {time.perf_counter() - start:.1f} s on {model.device}")
