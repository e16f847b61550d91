import copy
import io
import pickle
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from torch_ext import device as module
from torch_ext.testing import DEVICE
from torch_ext.testing.operands import DTYPES

# Saved by version 0.1.0 under the name "vk". Never write it again: it must load for good.
STORED = Path(__file__).parent / "data" / "checkpoint-0.1.0.pt"


def saved_and_loaded(value, load=None, **options):
    file = io.BytesIO()
    torch.save(value, file, **options)
    file.seek(0)
    return torch.load(file, **load or {})


COPIERS = {
    "save": saved_and_loaded,
    # PyTorch 2.16 refuses this format under weights_only, on any device.
    "legacy": lambda value: saved_and_loaded(
        value, {"weights_only": False}, _use_new_zipfile_serialization=False
    ),
    "deepcopy": copy.deepcopy,
    "pickle": lambda value: pickle.loads(pickle.dumps(value)),
}


@pytest.mark.core
@pytest.mark.parametrize("copier", COPIERS)
def test_copies_keep_values_layouts_and_sharing(copier):
    base = torch.arange(24.0, device=DEVICE).view(4, 6) * 2
    views = [base, base[1:, ::2], base.t(), base[0].expand(2, 6), base[3, 5], base[:0]]
    copies = COPIERS[copier](views)
    for view, copied in zip(views, copies, strict=True):
        assert (copied.device, copied.stride()) == (view.device, view.stride())
        assert copied.tolist() == view.tolist()
    copies[1].zero_()
    assert base[1, 0].item() == 12
    # As on the CPU, plain pickle gives each tensor a storage of its own.
    assert copies[0][1, 0].item() == (12 if copier == "pickle" else 0)


@pytest.mark.parametrize("copier", COPIERS)
def test_copies_of_every_dtype_and_kind(copier):
    values = torch.tensor([[1, 0], [0, 3]])
    tensors = [values.to(dtype) for dtype in DTYPES]
    tensors.append(values.to_sparse())
    if copier != "deepcopy":  # PyTorch has none for this layout.
        tensors.append(values.to_sparse_csr())
    copies = COPIERS[copier]([*(x.to(DEVICE) for x in tensors), (values * 1j).to(DEVICE).conj()])
    assert {x.device.type for x in copies} == {DEVICE.type}
    torch.testing.assert_close([x.cpu() for x in copies], [*tensors, values * -1j])


@pytest.mark.parametrize("copier", ["deepcopy", "pickle"])
def test_a_copied_module_keeps_its_tied_weights(copier):
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2)).to(DEVICE)
    model[1].weight = model[0].weight
    copied = COPIERS[copier](model)
    assert copied[0].weight is copied[1].weight and copied[0].weight.requires_grad
    assert copied[0].weight.data_ptr() != model[0].weight.data_ptr()
    torch.testing.assert_close(copied.state_dict(), model.state_dict())


@pytest.mark.parametrize(
    ("source", "location", "target"),
    [
        (DEVICE, "cpu", "cpu"),
        (DEVICE, "meta", "meta"),
        (DEVICE, {f"{DEVICE.type}:0": "cpu"}, "cpu"),
        (DEVICE, lambda storage, location: storage, "cpu"),
        ("cpu", DEVICE, DEVICE.type),
        ("cpu", DEVICE.type, DEVICE.type),
        ("cpu", {"cpu": f"{DEVICE.type}:0"}, DEVICE.type),
    ],
)
def test_map_location(source, location, target):
    loaded = saved_and_loaded(torch.arange(3, device=source), {"map_location": location})
    assert loaded.device.type == target
    assert loaded.is_meta or loaded.tolist() == [0, 1, 2]


def test_a_generators_state_may_be_loaded_onto_the_device():
    module = torch.get_device_module(DEVICE)
    state = saved_and_loaded(module.get_rng_state(), {"map_location": DEVICE})
    expected = torch.rand(3, device=DEVICE).tolist()
    module.set_rng_state(state)
    assert torch.rand(3, device=DEVICE).tolist() == expected


@pytest.mark.parametrize(
    ("location", "error"),
    [
        ("cpuu", "know how"),
        ("cdua:0", "know how"),
        ({"cpu": "privateuseon:0"}, "know how"),
        ("privateuseone:99", "device_count"),
    ],
)
def test_a_location_that_does_not_exist_is_refused(location, error):
    with pytest.raises(RuntimeError, match=error):
        saved_and_loaded(torch.ones(1), {"map_location": location})


@pytest.mark.core
@pytest.mark.parametrize("mmap", [False, True])
def test_a_stored_checkpoint_loads_and_its_generator_resumes(mmap):
    stored = torch.load(STORED, weights_only=True, mmap=mmap)
    assert stored["view"].device.type == DEVICE.type and stored["view"].tolist() == [1, 3, 5]
    stored["view"].zero_()
    assert stored["base"].tolist() == [0, 0, 2, 0, 4, 0]
    module.set_rng_state(stored["rng"])
    assert torch.rand(4, device=DEVICE).tolist() == stored["next"].tolist()


def test_checkpoints_cross_device_names_and_load_without_the_package(run_script, tmp_path):
    torch.save(torch.arange(6.0, device=DEVICE)[2:], tmp_path / "ours.pt")
    run_script(
        """
        import torch
        assert torch.load("ours.pt", map_location="cpu").tolist() == [2, 3, 4, 5]
        import torch_ext
        x = torch.load("ours.pt")
        assert (str(x.device), x.tolist()) == ("vk:0", [2, 3, 4, 5])
        assert torch.load("ours.pt", map_location="privateuseone").device == x.device
        saved = x, x.device, x.cpu().to_sparse().to("vk")
        torch.save(saved, "zip.pt")
        torch.save(saved, "legacy.pt", _use_new_zipfile_serialization=False)
        """,
        TORCH_EXT_DEVICE_NAME="vk",
    )
    for name in ("zip.pt", "legacy.pt"):
        x, device, sparse = torch.load(tmp_path / name)
        assert (x.device, device.type, x.tolist()) == (device, DEVICE.type, [2, 3, 4, 5])
        assert (sparse.device, sparse.values().tolist()) == (device, [2, 3, 4, 5])
    assert torch.load(tmp_path / "zip.pt", map_location={"vk:0": "cpu"})[0].is_cpu
    run_script("""
        import torch
        assert torch.load("zip.pt", map_location="cpu")[0].tolist() == [2, 3, 4, 5]
        """)


def test_training_resumes_exactly_from_a_checkpoint():
    def start():
        weight = torch.ones(8, device=DEVICE, requires_grad=True)
        return weight, torch.optim.Adam([weight], lr=0.1)

    def train(weight, optimizer):
        for _ in range(2):
            optimizer.zero_grad()
            (weight * torch.randn_like(weight)).sum().backward()
            optimizer.step()
        return weight.tolist()

    weight, optimizer = start()
    train(weight, optimizer)
    values, moments, rng = saved_and_loaded(
        (weight, optimizer.state_dict(), module.get_rng_state())
    )
    uninterrupted = train(weight, optimizer)
    weight, optimizer = start()
    weight.detach().copy_(values.detach())
    optimizer.load_state_dict(moments)
    module.set_rng_state(rng)
    assert train(weight, optimizer) == uninterrupted


@pytest.mark.parametrize("copier", ["deepcopy", "pickle"])
def test_a_copied_generator_goes_on_alike(copier):
    generator = torch.Generator(DEVICE).manual_seed(3)
    torch.rand(1, device=DEVICE, generator=generator)
    copied = COPIERS[copier](generator)
    first, second = (torch.rand(4, device=DEVICE, generator=g) for g in (generator, copied))
    assert first.tolist() == second.tolist()


@pytest.mark.parametrize("reentrant", [False, True])
def test_activation_checkpointing_draws_the_same_numbers_again(reentrant):
    def layer(x):
        return nn.functional.dropout(x * torch.rand_like(x), 0.5).square()

    def outcome(run):
        torch.manual_seed(1)
        x = torch.ones(64, device=DEVICE, requires_grad=True)
        y = run(x) * torch.rand_like(x)
        y.sum().backward()
        return x.grad.tolist(), torch.rand(1, device=DEVICE).item()

    assert outcome(lambda x: checkpoint(layer, x, use_reentrant=reentrant)) == outcome(layer)
