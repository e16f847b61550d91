import pytest
import torch

import torch_ext
from torch_ext.testing import DEVICE, assert_matches_cpu

pytestmark = pytest.mark.filterwarnings("ignore:.* has no shader", "ignore:Sparse .*")
matches = assert_matches_cpu.using(allow_fallback=True, raises=False, signed_zeros=False)

COO, CSR = torch.sparse_coo, torch.sparse_csr
BLOCKS = {COO: None, CSR: None, torch.sparse_csc: None, torch.sparse_bsr: 2, torch.sparse_bsc: 2}


def sparse(layout=COO):
    dense = torch.randn(4, 6) * (torch.rand(4, 6) < 0.5)
    return dense.to_sparse(layout=layout, blocksize=BLOCKS[layout])


@pytest.mark.core
@pytest.mark.parametrize("layout", BLOCKS)
def test_transfers_and_views_need_no_fallback(layout):
    x = sparse(layout)
    with torch_ext.strict():
        moved = x.to(DEVICE).clone().t()
        back = moved.cpu()
    assert (moved.device.type, moved._nnz()) == (DEVICE.type, x._nnz())
    torch.testing.assert_close(back, x.t(), rtol=0, atol=0)


@pytest.mark.parametrize("layout", BLOCKS)
def test_conversions(layout):
    x = sparse(layout)
    matches(torch.Tensor.to_dense, x)
    matches(lambda x: x.to_sparse(layout=layout, blocksize=BLOCKS[layout]).values(), x.to_dense())
    matches(lambda x: x.to_sparse().coalesce().indices(), x)


def test_constructors():
    values, rows, columns = torch.randn(3), torch.tensor([0, 1, 3]), torch.tensor([2, 0, 1])
    matches(torch.sparse_coo_tensor, torch.stack([rows, columns]), values)
    matches(torch.sparse_csr_tensor, rows, columns, values, (2, 3), device=DEVICE)
    matches(torch.zeros, 2, 3, layout=COO, device=DEVICE)
    for size in [(2, 3), (2, 2)]:
        matches.using(raises=size == (2, 2))(
            torch.sparse_csr_tensor,
            rows,
            columns,
            values,
            size,
            device=DEVICE,
            check_invariants=True,
        )


@pytest.mark.parametrize("layout", [COO, CSR])
def test_arithmetic(layout):
    x, y = sparse(layout), sparse(layout)
    for fn in (torch.add, torch.mul, torch.Tensor.add_, lambda x, y: x @ y.t()):
        matches(fn, x, y)
    for fn in (torch.abs, torch.sum, torch.Tensor.neg_, torch.Tensor.zero_, lambda x: x * 2):
        matches(fn, x)
    matches(torch.add, x, y, out=sparse(layout))
    matches(torch.Tensor.add_, torch.randn(4, 6), x, alpha=2)
    matches.using(gradients=True)(torch.sparse.mm, x, torch.randn(6, 2))


@pytest.mark.parametrize("layout", [COO, CSR])
def test_values_stay_a_view_through_an_in_place_operator(layout):
    def negate(x):
        values = x.values()
        x.neg_()
        return values

    matches(negate, sparse(layout))


def test_coalesce_adds_duplicates():
    x = torch.sparse_coo_tensor([[1, 0, 1]], [1.0, 2.0, 4.0], device=DEVICE).coalesce()
    assert (x.indices().tolist(), x.values().tolist()) == ([[0, 1]], [2.0, 5.0])


def test_a_dense_operand_on_the_cpu_is_refused():
    with pytest.raises(RuntimeError, match="same device"):
        torch.mm(sparse().to(DEVICE), torch.ones(6, 2))


@pytest.mark.parametrize(
    "optimise",
    [
        lambda weights: torch.optim.SGD(weights, lr=0.1, momentum=0.9),
        lambda weights: torch.optim.SparseAdam(weights, lr=0.1),
    ],
    ids=["SGD", "SparseAdam"],
)
@pytest.mark.parametrize("layer", [torch.nn.Embedding, torch.nn.EmbeddingBag])
def test_sparse_embeddings_train(layer, optimise):
    def train(table, batches):
        optimiser = optimise(table.parameters())
        for batch in batches:
            optimiser.zero_grad()
            table(batch).square().sum().backward()
            optimiser.step()
        return table.weight.grad

    matches(train, layer(6, 3, sparse=True), torch.randint(5, (3, 2, 4)))
