"""Prints the table of elementary functions in docs/numerics.md. It needs PYTHONPATH=test."""

import numpy as np
from accuracy import wide, worst
from ops.test_elementary import BINARY, FULL, UNARY, in_long_double, sweep

from torch_ext.testing import DEVICE

if __name__ == "__main__":
    np.seterr(all="ignore")
    inputs = {dtype: [sweep(dtype, seed, count=2**20) for seed in (0, 1)] for dtype in FULL}
    for fn in UNARY + BINARY:
        cells = []
        for pair in inputs.values():
            arguments = pair if fn in BINARY else pair[:1]
            truth = in_long_double(fn)(*map(wide, arguments))
            cells += [worst(fn(*(x.to(on) for x in arguments)), truth) for on in (DEVICE, "cpu")]
        print(f"| `{fn.__name__}` |", " | ".join(cells), "|")
