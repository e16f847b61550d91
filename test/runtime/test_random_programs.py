"""Random programs of views, writes, frees and copies over several streams, against the CPU."""

import random
from dataclasses import dataclass, field

import pytest
import torch

from torch_ext.testing import DEVICE

SIDE = 96


@dataclass(eq=False)
class Variable:
    """A square matrix on both sides, and what a stream must wait for before it uses it."""

    device: torch.Tensor
    cpu: torch.Tensor
    written: torch.Event | None = None
    read: list[torch.Event] = field(default_factory=list)


class Program:
    """Orders its streams as CUDA demands and no more: readers of one variable run side by side."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.streams = [torch.accelerator.current_stream(), *map(torch.Stream, [DEVICE] * 2)]
        self.variables = []
        self.downloads = []

    def run(self, steps):
        actions = [self.create, self.compute, self.write, self.write, self.copy, self.upload]
        actions += [self.download, self.read, self.free]
        for _ in range(steps):
            self.stream, self.inputs, self.output = self.random.choice(self.streams), [], None
            with self.stream:
                self.random.choice(actions if len(self.variables) > 2 else [self.create])()
            done = self.stream.record_event()
            for variable in self.inputs:
                variable.read.append(done)
            if self.output:
                self.output.written, self.output.read = done, []
        torch.accelerator.synchronize()
        for found, expected in self.downloads + [(v.device.cpu(), v.cpu) for v in self.variables]:
            assert torch.equal(found, expected)

    def use(self, *, to_write):
        """A variable that this step has not taken yet, and that is ready on its stream."""
        variable = self.random.choice([v for v in self.variables if v is not self.output])
        for event in filter(None, [variable.written, *(variable.read if to_write else [])]):
            self.stream.wait_event(event)
        variable.device.record_stream(self.stream)
        if to_write:
            self.output = variable
        else:
            self.inputs.append(variable)
        return variable

    def views(self, size, *, to_write=False):
        variable = self.use(to_write=to_write)
        step, transposed = self.random.choice([1, 2] if size < SIDE else [1]), self.coin()
        row, column = (self.random.randint(0, SIDE - size * step) for _ in range(2))
        for whole in (variable.device, variable.cpu):
            yield (whole.t() if transposed else whole)[row::step, column::step][:size, :size]

    def coin(self):
        return self.random.random() < 0.5

    def size(self):
        return self.random.choice([7, SIDE // 2, SIDE])

    def host_values(self, size):
        values = torch.randint(-99, 99, (size, size), dtype=torch.int32)
        return values, values.pin_memory() if self.coin() else values.clone()

    def add_variable(self, device, cpu):
        self.output = Variable(device, cpu)
        self.variables.append(self.output)

    def create(self):
        values, source = self.host_values(SIDE)
        self.add_variable(source.to(DEVICE, non_blocking=self.coin()), values)

    def compute(self):
        first, second = list(self.views(SIDE)), list(self.views(SIDE))
        self.add_variable(*map(torch.bitwise_xor, first, second))

    def write(self, operation=torch.Tensor.bitwise_xor_):
        size = self.size()
        targets, sources = list(self.views(size, to_write=True)), list(self.views(size))
        for target, source in zip(targets, sources, strict=True):
            operation(target, source)

    def copy(self):
        self.write(torch.Tensor.copy_)

    def upload(self):
        device, cpu = self.views(self.size(), to_write=True)
        values, source = self.host_values(len(cpu))
        device.copy_(source, non_blocking=self.coin())
        cpu.copy_(values)

    def download(self):
        device, cpu = self.views(self.size())
        self.downloads.append((device.to("cpu", non_blocking=True), cpu.clone()))

    def read(self):
        device, cpu = self.views(self.size())
        assert torch.equal(device.cpu(), cpu)

    def free(self):
        self.variables.remove(self.random.choice(self.variables))
        if self.random.random() < 0.1:
            torch.accelerator.empty_cache()


@pytest.mark.core
@pytest.mark.parametrize("seed", range(4))
def test_a_random_program_gives_the_cpus_results(seed):
    Program(seed).run(steps=300)
