"""A GLSL shader as a differentiable operator, checked against the CPU and captured for RenderDoc.

Run `python examples/custom_operator.py`, or add `--capture swiglu.rdc` if RenderDoc is installed.
"""

import argparse
from contextlib import nullcontext
from typing import Any

import torch

import torch_ext
from torch_ext.testing import assert_matches_cpu

shader = torch_ext.compile_shader("""
T sigmoid(T x) { return 1 / (1 + exponential(-x)); }

kernel void swiglu(Output y, Input gate, Input value) {
  T g = load(gate, THREAD);
  store(y, THREAD, g * sigmoid(g) * load(value, THREAD));
}

kernel void swiglu_backward(Output d_gate, Output d_value, Input d_y, Input gate, Input value) {
  T g = load(gate, THREAD), s = sigmoid(g), d = load(d_y, THREAD);
  store(d_gate, THREAD, d * load(value, THREAD) * s * (1 + g * (1 - s)));
  store(d_value, THREAD, d * g * s);
}
""")


@torch.library.custom_op("example::swiglu", mutates_args=(), device_types="cpu")
def swiglu(gate: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.silu(gate) * value


@torch.library.custom_op("example::swiglu_backward", mutates_args=(), device_types="cpu")
def swiglu_backward(
    d_y: torch.Tensor, gate: torch.Tensor, value: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.ops.aten.silu_backward(d_y * value, gate), d_y * torch.nn.functional.silu(gate)


@swiglu.register_kernel(torch_ext.DEVICE_NAME)
def _(gate: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    if gate.shape != value.shape:
        raise ValueError(f"gate and value must have one shape, not {gate.shape} and {value.shape}")
    y = torch.empty_like(gate)
    shader.swiglu(y, gate, value)
    return y


@swiglu_backward.register_kernel(torch_ext.DEVICE_NAME)
def _(
    d_y: torch.Tensor, gate: torch.Tensor, value: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    d_gate, d_value = torch.empty_like(gate), torch.empty_like(value)
    shader.swiglu_backward(d_gate, d_value, d_y, gate, value)
    return d_gate, d_value


def save_inputs(ctx: Any, inputs: tuple[torch.Tensor, ...], output: torch.Tensor) -> None:
    ctx.save_for_backward(*inputs)


swiglu.register_autograd(
    lambda ctx, d_y: swiglu_backward(d_y, *ctx.saved_tensors), setup_context=save_inputs
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--capture", metavar="FILE", help="write a RenderDoc capture")
    path = parser.parse_args().capture
    gate, value = torch.randn(2, 256, 1024)

    # The capture comes first, because RenderDoc must attach before the device's first use.
    with torch_ext.capture(path) if path else nullcontext(), torch_ext.profile() as profile:
        inputs = [tensor.to(torch_ext.DEVICE_NAME).requires_grad_() for tensor in (gate, value)]
        with torch.profiler.record_function("forward"):
            loss = swiglu(*inputs).square().mean()
        with torch.profiler.record_function("backward"):
            loss.backward()
    print(profile.table())

    assert_matches_cpu.using(gradients=True)(swiglu, gate, value)
    print("Values and gradients match the CPU.")


if __name__ == "__main__":
    main()
