"""Which section of shaders/ops/ computes each of PyTorch's functions and Inductor's reductions."""

_FILES = {
    "arithmetic": "abs neg div reciprocal sign=sgn floor_divide=div_floor truncdiv=div_trunc",
    "bitwise": "bitwise_left_shift=shift_left bitwise_right_shift=shift_right",
    "clamp": "maximum minimum fmax",
    "compare": "eq ne lt le gt ge",
    "elementary": """sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh atan2 hypot
                     exp2 expm1 log2 log10 log1p sigmoid""",
    "erf": "erf erfc erfcx erfinv ndtri log_ndtr",
    "float_parts": "signbit copysign",
    "gamma": "lgamma digamma",
    "power": "sqrt rsqrt exp decay log pow",
    "remainders": "fmod remainder",
    "rounding": "floor ceil trunc round",
    "seeded": "rand randn",
}

# The file and the section.
FUNCTIONS = {
    entry.split("=")[0]: (file, entry.split("=")[-1])
    for file, entries in _FILES.items()
    for entry in entries.split()
}

FOR_INTEGERS = {
    *("abs", "neg", "sign", "signbit", "pow", "floor_divide", "truncdiv", "fmod", "remainder"),
    *("bitwise_left_shift", "bitwise_right_shift"),
}

# The file, the section and the parts of the state.
FOLDS = {
    "sum": ("reductions", "sum", 1),
    "prod": ("reductions", "prod", 1),
    "any": ("reductions", "any", 1),
    "max": ("extremes", "max", 1),
    "min": ("extremes", "min", 1),
    "argmax": ("extremes", "argmax", 2),
    "argmin": ("extremes", "argmin", 2),
    "welford_reduce": ("moments", "var", 4),
}
