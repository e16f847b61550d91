import pytest
import torch

from torch_ext import ShaderError, compile_shader
from torch_ext.testing import DEVICE, assert_matches_cpu

LIBRARY = """
kernel void reverse(Output y, Input x) {
  store(y, THREAD, load(x, numel(x) - 1 - THREAD));
}

// kernel void commented_out(buffer x)
kernel void affine(Input x, T a, int64_t b, bool add, Output y) {
  store(y, THREAD, multiply(load(x, THREAD), a) + (add ? TO_T(b) : TO_T(0)));
}

kernel void take(Output y, Input x, Input index) {
  store(y, THREAD, load(x, load_int64(index, THREAD)));
}

kernel void put(Output y, int64_t index) { store(y, index, 7); }

kernel void shape(Output y, Input x) { store(y, THREAD, size(x, THREAD - dim(x))); }
"""

ROW_SUMS = """
shared float partial[GROUP_SIZE];

kernel void row_sums(Output y, Input x) {
  int width = size(x, 1);
  float sum = 0;
  for (int i = LOCAL_THREAD; i < width; i += GROUP_SIZE) sum += load_float(x, GROUP * width + i);
  partial[LOCAL_THREAD] = sum;
  barrier();
  if (LOCAL_THREAD != 0) return;
  for (int i = 1; i < GROUP_SIZE; ++i) sum += partial[i];
  store(y, GROUP, sum);
}
"""


@pytest.fixture
def library():
    return compile_shader(LIBRARY)


def assert_same(on_device, on_cpu, *arguments):
    """Each function writes into its first argument."""

    def either(*values):
        (on_cpu if values[0].is_cpu else on_device)(*values)

    assert_matches_cpu.using(raises=False)(either, *arguments)


def reverse_on_cpu(y, x):
    y.copy_(x.flatten().flip(0).reshape(y.shape))


@pytest.mark.parametrize(
    ("to", "source"),
    [
        pytest.param(torch.float16, torch.int8, marks=pytest.mark.core),
        (torch.bool, torch.bfloat16),
        (torch.int64, torch.int64),
        (torch.uint64, torch.int16),
        (torch.float8_e4m3fn, torch.float32),
        (torch.complex64, torch.float32),
        (torch.complex128, torch.float64),
    ],
    ids=str,
)
def test_loads_and_stores_cast_as_copy_does(library, to, source):
    x = (torch.rand(131) * 100).to(source)[1:]
    x[3] = 0
    if source == torch.int64:
        x += 2**60
    assert_same(library.reverse, reverse_on_cpu, torch.zeros(130, dtype=to), x)


@pytest.mark.core
def test_any_layout_is_seen_in_row_major_order(library):
    x = torch.randn(5, 7)
    for y in (torch.zeros(7, 5).t(), torch.zeros(5, 15)[:, 1::2]):
        for view in (x, x.t(), x[:1].expand(5, 7), x._neg_view()):
            assert_same(library.reverse, reverse_on_cpu, y, view)


def test_an_input_keeps_its_values_while_an_output_overwrites_it(library):
    x = torch.randn(1000)
    assert_same(lambda t: library.reverse(t, t), lambda t: reverse_on_cpu(t, t), x)
    assert_same(
        lambda t: library.reverse(t[9:], t[:-9]), lambda t: reverse_on_cpu(t[9:], t[:-9]), x
    )


@pytest.mark.core
def test_kernels_and_operators_see_each_others_writes(library):
    def chain(reverse, y, x):
        for _ in range(4):
            reverse(y, x + 1)
            reverse(x, y.mul_(2))

    arguments = torch.zeros(999), torch.randn(999)
    assert_same(
        lambda *a: chain(library.reverse, *a), lambda *a: chain(reverse_on_cpu, *a), *arguments
    )


@pytest.mark.parametrize(
    ("dtype", "a", "b"),
    [(torch.float32, 0.25, 3), (torch.int64, -3, 2**55 + 1), (torch.complex64, 2j, 1)],
)
def test_scalars_arrive_in_their_declared_types(library, dtype, a, b):
    x = torch.arange(70).to(dtype)
    for add in (True, False):
        assert_same(
            lambda y, x, add: library.affine(x, a, b, add, y),
            lambda y, x, add: y.copy_(x * a + b * add),
            *(torch.zeros_like(x), x, add),
        )


@pytest.mark.core
def test_arguments_may_outgrow_the_push_constants():
    names = [f"x{k}" for k in range(13)]
    total = " + ".join(f"{k + 1} * load({name}, THREAD)" for k, name in enumerate(names))
    shader = compile_shader(
        f"kernel void weigh(Output y, Input {', Input '.join(names)}, uint last) "
        f"{{ store(y, THREAD, {total} + int(last >> 28)); }}"
    )
    assert_same(
        lambda *tensors: shader.weigh(*tensors, 2**32 - 1),
        lambda y, *xs: y.copy_(sum((k + 1) * x for k, x in enumerate(xs)) + 15),
        *torch.randint(99, (14, 2, 3, 4), dtype=torch.int32),
    )


def test_sizes(library):
    y = torch.zeros(3, dtype=torch.int32, device=DEVICE)
    library.shape(y, torch.empty(4, 0, 6, device=DEVICE))
    assert y.tolist() == [4, 0, 6]
    library.reverse(y[:0], y[:0])
    assert y.tolist() == [4, 0, 6]


def test_the_math_library_follows_t():
    shader = compile_shader(
        "kernel void f(Output y, Input x) { store(y, THREAD, power(load(x, THREAD), T(3))); }"
    )
    for dtype in (torch.float64, torch.int32):
        x = torch.linspace(-9, 9, 50, dtype=torch.float64).to(dtype)
        assert_same(shader.f, lambda y, x: torch.pow(x, 3, out=y), torch.zeros_like(x), x)


@pytest.mark.parametrize(
    ("expression", "on_cpu", "dtype"),
    [
        ("cos_and_sin(square_root(absolute(v))).x", lambda v: v.abs().sqrt().cos(), torch.float32),
        ("round_up(angle_of(v, 1.0) * 9)", lambda v: (v.atan() * 9).ceil(), torch.float32),
        ("divide(negate(v), 2)", lambda v: (-v).div(2, rounding_mode="trunc"), torch.int32),
    ],
)
def test_library_functions(expression, on_cpu, dtype):
    body = f"T v = load(y, THREAD); store(y, THREAD, {expression});"
    shader = compile_shader(f"kernel void f(Output y) {{ {body} }}")
    assert_same(shader.f, lambda y: y.copy_(on_cpu(y)), torch.arange(-20, 20).to(dtype))


@pytest.mark.core
def test_groups_share_memory():
    row_sums = compile_shader(ROW_SUMS).row_sums
    x = torch.randint(9, (5, 300)).float()
    assert_same(
        lambda y, x: row_sums(y, x, threads=5 * 32, group_size=32),
        lambda y, x: y.copy_(x.sum(1)),
        *(torch.zeros(5), x),
    )
    with pytest.raises(ValueError, match=r"barrier.*multiple of group_size"):
        row_sums(torch.zeros(5, device=DEVICE), x.to(DEVICE), group_size=32)


@pytest.mark.core
@pytest.mark.parametrize("index", [-1, 4, 2**32 + 1])
def test_an_index_out_of_range_is_skipped_and_reported(library, index):
    whole = torch.zeros(8, device=DEVICE)
    with pytest.raises(IndexError, match="put: an index"):
        library.put(whole[2:6], index, threads=1)
        torch.accelerator.synchronize()
    with pytest.raises(IndexError, match="take: an index"):
        library.take(whole[:1], whole[2:6], torch.tensor([index], device=DEVICE))
        torch.accelerator.synchronize()
    assert whole.tolist() == [0] * 8


def test_a_far_index_that_all_threads_share_is_reported():
    source = "kernel void pick(Output y, Input x, int i) { store(y, THREAD, load(x, i)); }"
    x = torch.zeros(4, device=DEVICE)
    with pytest.raises(IndexError, match="pick: an index"):
        compile_shader(source).pick(x.clone(), x, -(2**29))
        torch.accelerator.synchronize()


def test_autograd_notices_a_write(library):
    weight = torch.ones(3, device=DEVICE, requires_grad=True)
    x = torch.ones(3, device=DEVICE)
    y = (weight * x).sum()
    library.put(x, 0, threads=1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.backward()
    with pytest.raises(RuntimeError, match="'y' requires grad"):
        library.put(weight, 0)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "\nkernel void f(Output y) {\n  store(y, 0, oops);\n}",
            r"Line 3 .*oops.*\n +store\(y, 0, oops\);$",
        ),
        ("kernel void f(Output y, Input x) {\n store(x, 0, 1); }", "Line 2 .*no matching"),
        ("/*\n*/\nlayout(binding = 5) buffer B { int b; };", "Line 3 .*'buffer'"),
        ("#version 450\nkernel void f(Output y) {}", "Line 1 .*#version"),
        ("\nkernel int f(Output y) {}", "Line 2 .*Declare a kernel"),
        ("kernel void f(Output y, vec3 v) {}", "cannot take a vec3"),
        ("kernel void f(Input x) {}", "at least one Output"),
        ("kernel void f(Output y) {}\nkernel void f(Output y, int n) {}", "Line 2 .*already"),
        ("kernel void f(Output y) {", "In kernel f"),
        ("void f() {}", "no kernel"),
    ],
)
def test_compile_errors(source, message):
    with pytest.raises(ShaderError, match=message):
        compile_shader(source)


def test_an_error_that_only_some_dtypes_meet_shows_its_line_at_the_call():
    shift = compile_shader("kernel void f(Output y) {\n  store(y, 0, load(y, 0) << 2);\n}").f
    y = torch.ones(1, device=DEVICE)
    with pytest.raises(ShaderError, match=r"Line 2 .*<<"):
        shift(y)
    shift(y, dtype=torch.int32)
    assert y.item() == 4


def test_bad_calls_are_refused_and_write_nothing(library):
    y, x = torch.zeros(4, device=DEVICE), torch.ones(4, device=DEVICE)
    pair = compile_shader("kernel void f(Output a, Output b, int n) { store(a, 0, n); }").f
    for error, message, call in [
        (TypeError, "takes 2 arguments", lambda: library.reverse(y)),
        (TypeError, "'x' must be a tensor", lambda: library.reverse(y, 1)),
        (TypeError, "not list", lambda: library.reverse(y, [1])),
        (TypeError, "'index' must be a number", lambda: library.put(y, x)),
        (TypeError, "'index' must fit int64", lambda: library.put(y, 1.5)),
        (RuntimeError, "overflow", lambda: pair(y, x, 2**31)),
        (RuntimeError, "'x' is on cpu", lambda: library.reverse(y, x.cpu())),
        (RuntimeError, "single memory location", lambda: library.reverse(y[:1].expand(4), x)),
        (RuntimeError, "single memory location", lambda: pair(y, y, 1)),
        (RuntimeError, "single memory location", lambda: pair(y[:3], y[1:], 1)),
        (ValueError, "threads must", lambda: library.reverse(y, x, threads=-1)),
        (ValueError, "group_size must", lambda: library.reverse(y, x, group_size=2**20)),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert y.tolist() == [0] * 4


def test_a_small_device_refuses_what_it_cannot_do(run_script):
    run_script(
        """
        import pytest, torch, torch_ext
        shader = torch_ext.compile_shader('''
            kernel void twice(Output y) { store(y, THREAD, load(y, THREAD) * 2); }
            kernel void wide(Output y, float a) { store(y, 0, float(double(a) * a)); }''')
        y = torch.ones(3, dtype=torch.float64).to(torch_ext.DEVICE_NAME)
        with pytest.raises(RuntimeError, match="no float64.*dtype="):
            shader.twice(y)
        with pytest.raises(torch_ext.ShaderError, match="uses double"):
            shader.wide(y.float(), 2)
        with pytest.raises(RuntimeError, match="'y' has 8000 bytes"):
            shader.twice(torch.ones(2000, device=y.device))
        shader.twice(y, dtype=torch.float32)
        assert y.tolist() == [2, 2, 2]
        """,
        TORCH_EXT_DISABLE="float64,device_address",
        TORCH_EXT_MAX_RANGE=4096,
    )


def test_more_numbers_than_a_device_can_bind_are_refused():
    parameters = ", ".join(f"int64_t n{k}" for k in range(2048))
    with pytest.raises(RuntimeError, match="16 KiB"):
        compile_shader(f"kernel void f(Output y, {parameters}) {{ store(y, 0, n7); }}")
