"""What each of two ranks runs under torchrun. It writes every check's outcome to a file."""

import copy
import json
import os
import runpy
import sys
import time
import traceback
from datetime import timedelta
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from torch import nn

import torch_ext
from torch_ext.testing import DEVICE

CHECKS = {}
RANK = int(os.environ.get("RANK", 0))
PEER = 1 - RANK


def check(function):
    CHECKS[function.__name__] = function


def matches_cpu(function):
    """The function takes a device, and must give the same there as on the CPU."""

    def compare():
        torch.testing.assert_close(function(DEVICE), function("cpu"), check_device=False)

    CHECKS[function.__name__] = compare


def own(device, *shape):
    """Numbers that differ between the ranks, which a shader has only just computed."""
    values = torch.arange(1.0, torch.Size(shape).numel() + 1).view(shape)
    return values.to(device) * (RANK + 2) - 7


def blanks(device, count, *shape):
    return [torch.zeros(shape, device=device) for _ in range(count)]


@matches_cpu
def all_reduce(device):
    results = []
    for dtype in (torch.float32, torch.bfloat16, torch.int64):
        for op in (dist.ReduceOp.SUM, dist.ReduceOp.PRODUCT, dist.ReduceOp.MIN, dist.ReduceOp.MAX):
            results.append(own("cpu", 2, 3).to(dtype).to(device))
            dist.all_reduce(results[-1], op)
    for tensor in (own(device), own(device, 0), own(device, 300_000), own(device, 4) * 1j):
        dist.all_reduce(tensor)
        results.append(tensor)
    return results


@matches_cpu
def sparse_all_reduce(device):
    tensor = torch.sparse_coo_tensor([[RANK, 3]], own("cpu", 2), (5,)).to(device)
    dist.all_reduce(tensor)
    return tensor.cpu().to_dense()


@matches_cpu
def rooted_collectives(device):
    sent, reduced, (scattered, *gathered) = own(device, 3), own(device, 3), blanks(device, 3, 3)
    dist.broadcast(sent, 1)
    dist.reduce(reduced, 0)
    dist.gather(own(device, 3), gathered if RANK == 1 else None, 1)
    dist.scatter(scattered, list(own(device, 2, 3)) if RANK == 0 else None, 0)
    return sent, reduced if RANK == 0 else None, gathered, scattered


@matches_cpu
def all_gather(device):
    parts, whole, in_place = blanks(device, 2, 3), own(device, 6), own(device, 6)
    dist.all_gather(parts, own(device, 3))
    dist.all_gather_into_tensor(whole, own(device, 3))
    dist.all_gather_into_tensor(in_place, in_place.chunk(2)[RANK])
    return parts, whole, in_place


@matches_cpu
def reduce_scatter(device):
    of_list, of_tensor = blanks(device, 2, 3)
    dist.reduce_scatter(of_list, list(own(device, 2, 3)))
    dist.reduce_scatter_tensor(of_tensor, own(device, 6))
    return of_list, of_tensor


@matches_cpu
def all_to_all(device):
    even, uneven = own(device, 4), torch.zeros(2 + 4 * RANK, device=device)
    dist.all_to_all_single(even, own(device, 4))
    dist.all_to_all_single(uneven, own(device, 4), [1 + 2 * RANK] * 2, [1, 3])
    return even, uneven


@matches_cpu
def send_and_receive(device):
    named, unnamed, exchanged = blanks(device, 3, 3)
    if RANK == 0:
        dist.send(own(device, 3), 1)
        dist.send(own(device, 3) + 1, 1, tag=5)
    else:
        dist.recv(named, 0)
        assert dist.recv(unnamed, tag=5) == 0
    both = [dist.P2POp(dist.irecv, exchanged, PEER), dist.P2POp(dist.isend, own(device, 3), PEER)]
    for work in dist.batch_isend_irecv(both):
        work.wait()
    return named, unnamed, exchanged


@check
def objects_and_barriers():
    gathered = [None, None]
    dist.all_gather_object(gathered, own(DEVICE, 1))
    assert [(x.device.type, x.item()) for x in gathered] == [(DEVICE.type, -5), (DEVICE.type, -4)]
    dist.barrier()
    dist.monitored_barrier()


@check
def a_view_changes_only_its_own_elements():
    base = torch.ones(2, 4, device=DEVICE)
    dist.all_reduce(base.t()[::2])
    assert base.tolist() == [[2, 1, 2, 1]] * 2


@check
def inference_tensors_and_side_streams():
    with torch.inference_mode(), torch.Stream(DEVICE):
        tensor = own(DEVICE, 100_000)
        dist.all_reduce(tensor)
        assert torch.equal(tensor.cpu(), torch.arange(1.0, 100_001) * 5 - 14)


@check
def a_call_returns_before_the_other_rank_makes_it():
    tensor, flag = own(DEVICE, 2), Path("called")
    while RANK == 1 and not flag.exists():
        time.sleep(0.01)
    work = dist.all_reduce(tensor, async_op=True)
    if RANK == 0:
        assert (torch.ones(1, device=DEVICE) + 1).item() == 2
        early = work.is_completed()
        flag.touch()
        assert not early
    assert work.get_future().then(lambda done: done.value()[0] + 1).wait().tolist() == [-8, -3]


@check
def calls_on_the_device_and_on_the_cpu_keep_their_order():
    tensors = [own("cpu" if (k + RANK) % 2 else DEVICE, 1 + k) for k in range(12)]
    for work in [dist.all_reduce(tensor, async_op=True) for tensor in tensors]:
        work.wait()
    for tensor in tensors:
        assert tensor.tolist() == [5 * k - 9 for k in range(len(tensor))]


@check
def bad_arguments_raise_and_the_group_goes_on():
    with pytest.raises(RuntimeError, match="same device"):
        dist.all_gather(blanks("cpu", 2, 3), own(DEVICE, 3))
    with pytest.raises((RuntimeError, ValueError), match="size"):
        dist.all_gather(blanks(DEVICE, 2, 4), own(DEVICE, 3))
    tensor = own(DEVICE, 1)
    dist.all_reduce(tensor)
    assert tensor.item() == -9


def train(model, inputs, **options):
    # Tiny buckets, so that several are on their way while the backward pass goes on.
    parallel = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=1e-4, **options)
    optimizer = torch.optim.SGD(parallel.parameters(), lr=0.1, foreach=False)
    for _ in range(3):
        optimizer.zero_grad()
        parallel(inputs).square().mean().backward()
        optimizer.step()
    return model.state_dict()


@matches_cpu
def data_parallel(device):
    torch.manual_seed(RANK)
    model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1))
    inputs = torch.randn(64, 8).to(device)
    plain = train(copy.deepcopy(model).to(device), inputs)
    model.unused = nn.Parameter(torch.ones(2))
    model.to(device)
    return plain, train(model, inputs, find_unused_parameters=True, gradient_as_bucket_view=True)


@check
def sync_batch_norm_equals_batch_norm_of_the_whole_batch():
    torch.manual_seed(0)
    whole = torch.randn(8, 3, 4, 4, requires_grad=True)
    weights, share = torch.randn_like(whole), slice(0, 3) if RANK == 0 else slice(3, 8)
    plain, synced = nn.BatchNorm2d(3), nn.SyncBatchNorm(3).to(DEVICE)
    part = whole.detach()[share].to(DEVICE).requires_grad_()
    expected, found = plain(whole), synced(part)
    expected.backward(weights)
    found.backward(weights[share].to(DEVICE))
    dist.all_reduce(synced.weight.grad)
    torch.testing.assert_close(
        (found, part.grad, synced.weight.grad, synced.state_dict()),
        (expected[share], whole.grad[share], plain.weight.grad, plain.state_dict()),
        check_device=False,
    )


@check
def with_no_backend_named():
    dist.destroy_process_group()
    join(None)
    tensor, gathered = own(DEVICE, 1), [None, None]
    dist.all_reduce(tensor)
    dist.all_gather_object(gathered, RANK)
    dist.barrier()
    assert (tensor.item(), gathered) == (-9, [0, 1])


@check
def a_rank_that_dies_gives_the_other_an_error():
    if RANK == 1:
        os._exit(0)  # As abrupt as a signal, which would make torchrun end the other rank too.
    with pytest.raises(RuntimeError, match=r"by peer|[Cc]onnection|pipe"):
        dist.all_reduce(own(DEVICE, 3))
    assert (own(DEVICE, 1) + 1).item() == -4


def join(backend):
    store = dist.FileStore(f"store-{backend}", 2)
    dist.init_process_group(
        backend, store=store, rank=RANK, world_size=2, timeout=timedelta(minutes=2)
    )


def main(example):
    runpy.run_path(example, run_name="__main__")
    join("gloo")
    outcomes = {}
    for name, run in CHECKS.items():
        try:
            with torch_ext.strict():
                run()
            outcomes[name] = "passed"
        except (Exception, pytest.fail.Exception):
            outcomes[name] = traceback.format_exc()
        Path(f"{RANK}.json").write_text(json.dumps(outcomes))


if __name__ == "__main__":
    main(sys.argv[1])
