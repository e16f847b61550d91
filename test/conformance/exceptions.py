"""Every way in which an op_db entry is held to less than the CPU's answer, with its reason.

Patterns are regular expressions for an entry's whole name, and for a dtype's or a form's.
"""

import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Exempt:
    """`options` go to assert_matches_cpu.using, but for these:

    values=False   compares everything except the results' values
    on_cpu=(k, ...)   leaves these positional arguments on the CPU; 0 is the sample's input
    canonical=f    compares f(result), in which valid answers agree
    runs=False     leaves the calls out
    """

    entries: str
    reason: str
    options: dict = field(default_factory=dict)
    dtypes: str = ".*"
    forms: str = ".*"


EXCEPTIONS = [
    Exempt(
        r"(new_)?empty(_like|_strided|_permuted)?|resize_(as_)?",
        "New memory is uninitialised.",
        {"values": False},
    ),
    Exempt(
        r"cauchy|exponential|geometric|log_normal|normal.*|uniform|rand.*|bernoulli|multinomial"
        r"|nn.functional.(.*dropout.*|rrelu|fractional_max_pool.d)|(svd|pca)_lowrank"
        r"|nn.functional.(scaled_dot_product_attention|multi_head_attention_forward)",
        "The device draws other random numbers. Their distributions have tests of their own.",
        {"values": False},
    ),
    Exempt("broadcast_shapes", "It takes and gives no tensor.", {"runs": False}),
    Exempt("equal", "It gives a Python bool.", {"runs": False}, forms="out"),
    Exempt("tensor_split", "PyTorch wants the indices on the CPU.", {"on_cpu": (1,)}),
]

# What may use the CPU fallback, by the name of the ATen operator that falls back.
MAY_FALL_BACK = {
    "matrix products": r"_?(add)?b?mm|baddbmm|addmv|mv|v?dot|addr|_trilinear|_scaled_mm.*|_[cp]dist.*",
    "dense factorisations": r"_?linalg_(?!vector_norm|cross).*|cholesky.*|geqrf|ormqr|lu_unpack"
    r"|_cholesky_solve_helper|triangular_solve",
    "sparse layouts": r".*sparse.*|_to_dense|_?coalesce.*",
    "neural-network layers": r".*(convolution|pool|softmax|_loss|cross_entropy|(batch|layer|group)_norm"
    r"|upsample|grid_sampler|embedding|attention|im2col|col2im|_shuffle|unshuffle|segment_reduce).*",
}


def options_for(entry, dtype, form):
    options = {}
    for rule in EXCEPTIONS:
        if all(map(re.fullmatch, (rule.entries, rule.dtypes, rule.forms), (entry, dtype, form))):
            options |= rule.options
    return options


def may_fall_back(operator):
    name = operator.removeprefix("aten::").rstrip("_")
    return any(re.fullmatch(pattern, name) for pattern in MAY_FALL_BACK.values())
