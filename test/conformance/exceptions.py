"""Every way in which an op_db entry is held to less than the CPU's answer, with its reason.

Patterns are regular expressions for an entry's whole name, and for a dtype's or a form's.
"""

import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Exempt:
    """`options` go to assert_matches_cpu.using, but for these:

    values=False   compares everything except the results' values; or a function of
                   (args, kwargs) that says whether to compare them
    error_types=False   both sides must raise, but any type will do
    on_cpu=(k, ...)   leaves these positional arguments on the CPU; 0 is the sample's input
    canonical=f    compares f(result), in which valid answers agree
    runs=False     leaves the calls out
    """

    entries: str
    reason: str
    options: dict = field(default_factory=dict)
    dtypes: str = ".*"
    forms: str = ".*"


def _has_no_ties(args, kwargs):
    return args[0].unique().numel() == args[0].numel()


def _sorts_stably(args, kwargs):
    return kwargs.get("stable") or max(args[0].shape, default=1) <= 16 or _has_no_ties(args, kwargs)


# Against double precision, an element may also be off by twice the CPU's own largest error.
AS_THE_CPU = {"cpu_errors": 2}
ILL_CONDITIONED = "The samples magnify rounding errors, on the CPU as well."
ROUNDED_STEPS = "PyTorch composes this of several operators, and rounds to the dtype after each."

EXCEPTIONS = [
    Exempt(
        r"addbmm|matmul|__rmatmul__|cov|nn.functional.conv(_transpose)?\dd",
        "Terms cancel, and each side adds them in its own order. Against double precision, the "
        "device's largest error is up to 2.5 times the CPU's.",
        {"cpu_errors": 4},
        dtypes="float32|complex64",
    ),
    Exempt(
        "sort|argsort|msort",
        "Without stable=True, the CPU shuffles equal elements in rows of more than 16.",
        {"values": _sorts_stably},
        dtypes="bool|u?int8|b?float16",
    ),
    Exempt(
        "histogramdd", "It has no out= form, though op_db says so.", {"runs": False}, forms="out"
    ),
    Exempt(
        "topk|kthvalue|mode",
        "The CPU picks any of several equal elements, so only the values are compared.",
        {"canonical": lambda result: result[0]},
        dtypes=r"(?!float32|float64).*",
        forms="plain|strided",
    ),
    Exempt(
        "topk|kthvalue|mode",
        "The index of one of several equal elements is in `out`, or steers the gradient.",
        {"values": _has_no_ties},
        dtypes=r"(?!float32|float64).*",
        forms="out|gradient",
    ),
    Exempt(
        r"(new_)?empty(_like|_strided|_permuted)?|resize_(as_)?",
        "New memory is uninitialised.",
        {"values": False},
    ),
    Exempt(
        r"cauchy|exponential|geometric|log_normal|normal.*|uniform|rand.*|bernoulli|multinomial"
        r"|nn.functional.(.*dropout.*|rrelu)|(svd|pca)_lowrank",
        "The device draws other random numbers. Their distributions have tests of their own.",
        {"values": False},
    ),
    Exempt(
        r"nn.functional.fractional_max_pool.d",
        "Unless they are given, the device draws other pooling regions.",
        {"values": lambda args, kwargs: "_random_samples" in kwargs},
    ),
    Exempt(
        "nn.functional.scaled_dot_product_attention",
        "The device drops other weights. The CPU's fused kernel lays out gradients its own way.",
        {"values": lambda args, kwargs: not kwargs.get("dropout_p"), "layout": False},
    ),
    Exempt(
        "nn.functional.multi_head_attention_forward",
        "The device drops other weights.",
        {"values": lambda args, kwargs: not args[10]},
    ),
    Exempt(
        "narrow_copy",
        "For a dimension out of range, the CPU's own kernel lacks the IndexError of other devices.",
        {"error_types": False},
        forms="error",
    ),
    Exempt(
        "logcumsumexp",
        "The gradient subtracts logarithms near 10,000, where float32 keeps three decimals.",
        {"in_float64": True, "cpu_errors": 2},
        dtypes="complex64",
        forms="gradient",
    ),
    Exempt(
        "index_reduce.prod",
        "The CPU rounds a product after each factor, and the device once. Against float64, the"
        " CPU's relative error reaches 0.0015 and the device's 0.0009.",
        {"rtol": 0.0024, "atol": 1e-5},
        dtypes="float16",
        forms="gradient",
    ),
    Exempt(
        r"fft.[rh]?fft2",
        "An entry near 0 carries the rounding of the large ones. Against float64, the device is "
        "off by up to 6e-5 at these sizes and the CPU by 3.5e-5.",
        {"rtol": 1.3e-6, "atol": 1e-4},
        dtypes=r"float32|complex64|u?int\d+",
    ),
    Exempt(
        "narrow_copy",
        "The CPU's kernel ignores the strides of `out`. test/ops/test_copy.py checks this form.",
        {"runs": False},
        forms="out",
    ),
    Exempt(
        "to",
        "A transfer makes a dense copy where the CPU returns the tensor itself.",
        {"layout": False},
        dtypes="float64",
        forms="strided",
    ),
    Exempt(
        "cov",
        "With no degree of freedom, the rounding error in the diagonal's imaginary part is divided"
        " by zero, and gives either infinity or NaN.",
        {"canonical": lambda result: result.where(result.isfinite(), 0)},
        dtypes="complex.*",
    ),
    Exempt(
        "pow|__rpow__",
        "Both sides round y log x. Against long double, the CPU is off by up to 70 ULP on these"
        " samples' range and the device by 72.",
        {"ulps": 80, "atol": 1e-5},
        dtypes="complex64",
    ),
    Exempt("pow|__rpow__", ILL_CONDITIONED, AS_THE_CPU, dtypes="complex64", forms="gradient"),
    Exempt(
        "nn.functional.scaled_dot_product_attention",
        ILL_CONDITIONED,
        AS_THE_CPU,
        dtypes="float32|b?float16",
    ),
    Exempt(
        "nn.functional.multi_head_attention_forward", ILL_CONDITIONED, AS_THE_CPU, dtypes="float32"
    ),
    Exempt(
        "nn.functional.scaled_dot_product_attention",
        "Fused kernels start from the rounded output, and the CPU fuses only some samples. Against"
        " float64, among gradients up to 52, its kernel is off by 0.040 and the device by 0.038.",
        {"rtol": 0, "atol": 0.04},
        dtypes="float16",
        forms="gradient",
    ),
    Exempt(
        "nn.functional.scaled_dot_product_attention",
        "Likewise: in bfloat16, both are off by up to 0.32.",
        {"rtol": 0, "atol": 0.32},
        dtypes="bfloat16",
        forms="gradient",
    ),
    Exempt(
        "nn.functional.ctc_loss",
        "The gradient exponentiates differences of logarithms near 100, on the CPU as well.",
        AS_THE_CPU,
        dtypes="float32",
        forms="gradient",
    ),
    Exempt(
        "nn.functional.cross_entropy",
        ROUNDED_STEPS,
        AS_THE_CPU,
        dtypes="b?float16",
        forms="gradient",
    ),
    Exempt(
        "nn.functional.embedding_bag",
        "With max_norm, each side rounds the scaled rows before it adds them.",
        AS_THE_CPU,
        dtypes="b?float16",
    ),
    Exempt(
        "(masked.)?softmax|nn.functional.softmin",
        "The gradient starts from the rounded result. The device must err no more than the CPU.",
        {"cpu_errors": 1},
        dtypes="b?float16",
        forms="gradient",
    ),
    Exempt(
        "triangular_solve|linalg.pinv.hermitian",
        f"{ILL_CONDITIONED} The device must err no more than the CPU.",
        {"cpu_errors": 1},
        dtypes="float32",
        forms="gradient",
    ),
    Exempt("linalg.householder_product", ILL_CONDITIONED, AS_THE_CPU, forms="gradient"),
    Exempt(
        "rsqrt|masked.(prod|logsumexp)|nn.functional.(normalize|binary_cross_entropy)",
        ROUNDED_STEPS,
        AS_THE_CPU,
        dtypes="b?float16",
        forms="gradient",
    ),
    Exempt(
        "(masked.)?log_softmax",
        "The CPU rounds the sum of exponentials to the dtype before it takes the logarithm.",
        AS_THE_CPU,
        dtypes="b?float16",
    ),
    Exempt(
        r".*(batch|instance)_norm.*",
        "The CPU normalises with statistics that it has rounded to the dtype.",
        AS_THE_CPU,
        dtypes="b?float16",
    ),
    Exempt(
        "native_layer_norm", ILL_CONDITIONED, AS_THE_CPU, dtypes="float16|float32", forms="gradient"
    ),
    Exempt("logit", "The CPU rounds the odds to float16 first.", AS_THE_CPU, dtypes="float16"),
    Exempt("asin", ROUNDED_STEPS, AS_THE_CPU, dtypes="float16", forms="gradient"),
    Exempt("ldexp", ILL_CONDITIONED, AS_THE_CPU, dtypes="float32", forms="gradient"),
    Exempt(
        "nn.functional.avg_pool3d",
        "The CPU's kernel ignores the strides of `out`. test/ops/test_pooling.py checks this form.",
        {"runs": False},
        forms="out",
    ),
    Exempt("grid_sampler_3d", ILL_CONDITIONED, AS_THE_CPU, dtypes="float32", forms="gradient"),
    Exempt(
        "nn.functional.max_pool1d",
        "The device also takes integers, as the CPU does with return_indices=True.",
        {"runs": False},
        forms="unsupported",
    ),
    Exempt(
        "nn.functional.hardshrink",
        "For uint8 and a negative threshold, the device objects to the threshold first.",
        {"error_types": False},
        forms="unsupported",
    ),
    Exempt(
        "histc",
        "The device also takes integers, as CUDA does.",
        {"runs": False},
        forms="unsupported",
    ),
    Exempt("broadcast_shapes", "It takes and gives no tensor.", {"runs": False}),
    Exempt("equal", "It gives a Python bool.", {"runs": False}, forms="out"),
    Exempt("tensor_split", "PyTorch wants the indices on the CPU.", {"on_cpu": (1,)}),
    Exempt(
        r".*polygamma_n_\d",
        "Trigamma is infinite at the negative integers. The CPU rounds pi x and gives over 1e12.",
        {"canonical": lambda result: result.masked_fill_(result > 1e12, float("inf"))},
        dtypes=r"int\d+",
    ),
    Exempt(
        ".*polygamma_n_0",
        "Against float64, the CPU's polygamma(4) is off by up to 0.00096 and the device's by"
        " 0.00049. Each side then rounds its product with the incoming gradient.",
        {"rtol": 0.0025, "atol": 1e-5},
        dtypes="float16",
        forms="gradient",
    ),
    Exempt(
        r"special.(bessel_[jy][01]|airy_ai)",
        "Against mpmath on [-9, 9], the CPU is off by up to 2.6e-6 and the device by 4e-16.",
        {"rtol": 0, "atol": 3e-6},
        dtypes="float64",
    ),
    Exempt(
        "special.i0e",
        "The gradient is a difference of two rounded values. Against float64, the CPU is off by up"
        " to 0.016 in bfloat16 and the device by 0.0034.",
        {"rtol": 0, "atol": 0.02},
        dtypes="bfloat16",
        forms="gradient",
    ),
    Exempt(
        "special.i0e",
        "Likewise: the CPU is off by up to 0.0013 in float16 and the device by 0.0004.",
        {"rtol": 0, "atol": 0.002},
        dtypes="float16",
        forms="gradient",
    ),
]

# What may use the CPU fallback, by the name of the ATen operator that falls back.
MAY_FALL_BACK = {
    "matrix products": r"_scaled_mm(_v2)?|linalg_matrix_exp",
    "dense factorisations": r"_?linalg_(cholesky|det|eig|householder|inv|ldl|lstsq|lu|qr|slogdet"
    r"|solve(?!_triangular)|svd).*|_?cholesky.*|geqrf|ormqr|lu_unpack|triangular_solve",
    "sparse layouts": r"_to_sparse.*|_to_dense|_coalesce|sparse_mask|sparse_sampled_addmm"
    r"|_sparse_mm_reduce_impl.*",
    "resizing as OpenCV does": "_upsample_inter_area2d",
}


def options_for(entry, dtype, form):
    options = {}
    for rule in EXCEPTIONS:
        if all(map(re.fullmatch, (rule.entries, rule.dtypes, rule.forms), (entry, dtype, form))):
            options |= rule.options
    return options


def may_fall_back(entry, operator):
    if (entry, operator) == ("sparse.sampled_addmm", "aten::mm"):  # Of a sparse gradient.
        return True
    name = operator.removeprefix("aten::").rstrip("_")
    return any(re.fullmatch(pattern, name) for pattern in MAY_FALL_BACK.values())
