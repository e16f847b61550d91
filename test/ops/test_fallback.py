"""The fallback, mostly through the dense factorisations, which have no shaders."""

import pytest
import torch
from torch import linalg, nn

import torch_ext
from torch_ext.testing import DEVICE, OnCpu, assert_matches_cpu

pytestmark = pytest.mark.filterwarnings(
    "ignore:.* has no shader",
    "ignore:An output with one",
    "ignore:Named tensors",
    "ignore:.*nested",
)
matches = assert_matches_cpu.using(allow_fallback=True, raises=False, signed_zeros=False)
fails_alike = matches.using(raises=True)


def positive_definite(*batch, dtype=torch.float32):
    root = torch.randn(*batch, 4, 4, dtype=dtype)
    return root @ root.mH + 4 * torch.eye(4)


def custom_op(schema, kernel):
    """An operator with a CPU kernel only, as a user's library may have."""
    name = f"fallback_test::{kernel.__name__}"
    torch.library.define(name, schema)
    torch.library.impl(name, "cpu", kernel)
    return getattr(torch.ops.fallback_test, kernel.__name__)


LAYOUTS = {
    "plain": lambda x: x,
    "transposed": lambda x: x.mT,
    "gaps": lambda x: x.repeat_interleave(2, -1)[1:, :, 1::2],
    "expanded": lambda x: x[0].expand(3, 4, 4),
    "conjugate": lambda x: x.conj(),
    "negative": lambda x: torch._neg_view(-x),
    "empty": lambda x: x[:0],
}
FACTORISATIONS = [
    linalg.cholesky,
    linalg.eig,
    linalg.eigh,
    linalg.inv,
    linalg.ldl_factor,
    linalg.lu,
    linalg.lu_factor,
    linalg.qr,
    linalg.slogdet,
    linalg.svd,
    torch.geqrf,
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_factorisations_give_the_cpus_values_and_strides(layout):
    x = LAYOUTS[layout](positive_definite(2, dtype=torch.complex64))
    for factorise in FACTORISATIONS:
        matches.using(exact=True)(factorise, x)


@pytest.mark.parametrize("solve", [linalg.solve, torch.cholesky_solve, linalg.lstsq])
def test_solvers(solve):
    matches(lambda a, b: solve(a, b)[0], positive_definite(2), positive_definite(2).mT)


@pytest.mark.parametrize("fn", [linalg.cholesky, linalg.inv, linalg.qr, linalg.svdvals, linalg.det])
def test_gradients(fn):
    matches.using(gradients=True, rtol=1e-4, atol=1e-5)(fn, positive_definite(2))


@pytest.mark.core
@pytest.mark.parametrize("fn", [torch.cholesky_inverse, linalg.inv, linalg.cholesky])
def test_out(fn):
    x = positive_definite()
    for out in (torch.empty(0), torch.zeros(7), torch.zeros(4, 4), torch.zeros(6, 9)[1:5, 1::2]):
        matches(fn, x, out=out)
    matches(fn, x, out=x)
    fails_alike(fn, x, out=torch.zeros(4, 4, dtype=torch.int32))
    fails_alike(fn, torch.ones(4, 3), out=torch.zeros(4, 4))


def test_out_with_a_lazy_conjugate():
    x = positive_definite(dtype=torch.complex64)
    matches(linalg.solve_triangular, x, x.mH, upper=True, out=torch.zeros_like(x).conj())


def test_out_where_atens_composite_refuses_the_device():
    matches(torch.mode, torch.ones(2, 3), out=(torch.empty(0), torch.empty(0, dtype=torch.int64)))


def test_a_failed_factorisation_raises_the_cpus_error():
    matches.using(raises=linalg.LinAlgError)(linalg.cholesky, -torch.eye(3))


def test_arguments_that_share_memory_still_do():
    def overwrite_then_read(target, source):
        target.fill_(7)
        return source.clone()

    x = torch.arange(6.0)
    matches(custom_op("(Tensor(a!) x, Tensor y) -> Tensor", overwrite_then_read), x[:4], x[2:])


def test_lists_are_read_written_and_returned():
    def accumulate(totals, terms):
        return [t.add_(x).t() * 2 for t, x in zip(totals, terms, strict=True) if x is not None]

    op = custom_op("(Tensor(a!)[] totals, Tensor?[] terms) -> Tensor[]", accumulate)
    totals = [torch.randn(2, 3), torch.randn(2), torch.randn(4, 6)[::2, ::2]]
    matches(op, totals, [torch.randn(3), None, torch.randn(2, 3)])


def test_a_view_cannot_fall_back():
    def first_row(x):
        return x[0]

    with pytest.raises(NotImplementedError, match="returns a view"):
        custom_op("(Tensor(a) x) -> Tensor(a)", first_row)(torch.ones(2, 2, device=DEVICE))


@pytest.mark.skipif(not hasattr(torch.Tensor, "names"), reason="this PyTorch has no named tensors")
def test_names():
    x = torch.randn(3, 4, names=("row", "column"))
    matches(torch.mode, x, "column")
    matches(torch.kthvalue, x, 2, "row", out=(torch.empty(0), torch.empty(0, dtype=torch.int64)))
    matches(torch.Tensor.digamma_, x)
    fails_alike(linalg.inv, x[:, :3])


def test_tensors_on_two_devices_are_refused():
    x = positive_definite()
    y = x.to(DEVICE)
    for call in (
        lambda: torch.cholesky_solve(x, y),
        lambda: torch.cholesky_solve(y, x),
        lambda: torch.cholesky_inverse(y, out=x),
        lambda: torch.cholesky_inverse(x, out=y),
    ):
        with pytest.raises(RuntimeError, match="same device"):
            call()


def test_scalars_and_indices_may_stay_on_the_cpu():
    x = torch.rand(5) + 2
    matches(torch.special.zeta, OnCpu(torch.tensor(3.0)), x)
    matches(lambda x, index: x[index], x, OnCpu(torch.tensor([4, 0])))


def test_random_operators_follow_the_devices_generator():
    def noise(x, generator=None):
        return torch.rand(x.shape, generator=generator)

    draw = custom_op("(Tensor x, Generator? generator=None) -> Tensor", noise)
    x = torch.ones(64, device=DEVICE)
    module = torch.get_device_module(DEVICE)
    cpu_state, state = torch.get_rng_state(), module.get_rng_state()
    first, second = draw(x).tolist(), draw(x).tolist()
    module.set_rng_state(state)
    assert draw(x).tolist() == first != second
    assert torch.equal(torch.get_rng_state(), cpu_state)

    named = [draw(x, torch.Generator(DEVICE).manual_seed(seed)).tolist() for seed in (1, 1, 2)]
    assert named[0] == named[1] != named[2]
    with pytest.raises(RuntimeError, match="device type for generator"):
        draw(x, torch.Generator())


def test_the_only_warning_names_the_operator_once(run_script):
    done = run_script(
        """
        import torch, torch_ext
        for _ in range(2):
            torch.geqrf(torch.ones(2, 2, device=torch_ext.DEVICE_NAME))
        """,
        PYTHONWARNINGS="always::UserWarning",
    )
    assert done.stderr.count("Warning:") == 1 and "aten::geqrf has no shader" in done.stderr


def test_fallbacks_are_counted_and_can_be_forbidden():
    x = positive_definite().to(DEVICE)
    before = torch_ext.fallback_counts().get("aten::geqrf", 0)
    with torch_ext.strict(False):
        torch.geqrf(x)
    with torch_ext.strict(), pytest.raises(NotImplementedError, match="aten::geqrf"):
        torch.geqrf(x)
    assert torch_ext.fallback_counts()["aten::geqrf"] == before + 1


@pytest.mark.parametrize(
    ("layer", "arguments", "shape"),
    [
        (nn.Conv1d, (4, 6, 3), (2, 4, 5)),
        (nn.ConvTranspose2d, (4, 6, 3, 2, 1, 1, 2), (2, 4, 3, 3)),
    ],
)
def test_layers_train(layer, arguments, shape):
    check = matches.using(gradients=True, rtol=1e-4, atol=1e-5, layout=False)
    check(layer(*arguments), torch.randn(shape))
