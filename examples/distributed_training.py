"""Data-parallel training, one process for each device:

torchrun --nproc-per-node 2 examples/distributed_training.py
"""

import os

import torch
import torch.distributed as dist
from torch import nn

import torch_ext


def main() -> None:
    dist.init_process_group("gloo")
    # Ranks share a device if there are too few.
    index = int(os.environ["LOCAL_RANK"]) % torch.accelerator.device_count()
    torch.accelerator.set_device_index(index)
    device = torch.device(torch_ext.DEVICE_NAME, index)

    layers = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
    model = nn.parallel.DistributedDataParallel(layers, device_ids=[index])
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)

    torch.manual_seed(dist.get_rank())  # Each rank draws its own data.
    for step in range(1, 31):
        inputs = torch.randn(64, 8, device=device)
        loss = nn.functional.mse_loss(model(inputs), inputs.sum(1, keepdim=True))
        optimizer.zero_grad()
        loss.backward()  # Averages the gradients over the ranks.
        optimizer.step()
        if step % 10 == 0:
            total = loss.detach()
            dist.all_reduce(total)
            if dist.get_rank() == 0:
                print(f"step {step}: loss {total.item() / dist.get_world_size():.4f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
