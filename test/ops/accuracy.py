"""Prints the table of docs/numerics.md: the largest error in ULPs, against NumPy's long double."""

import numpy as np
import torch
from common import normal_patterns

from torch_ext.testing import DEVICE
from torch_ext.testing.operands import sample

COUNT = 2**19


def worst(result, truth):
    got = result.cpu().numpy()
    limits = np.finfo(got.dtype)
    normal = (abs(truth) >= limits.smallest_normal) & (abs(truth) < limits.max)
    unit = np.ldexp(np.longdouble(limits.eps), np.frexp(truth[normal])[1] - 1)
    return f"{(abs(got[normal] - truth[normal]) / unit).max():.2f}"


def wide(tensor):
    return tensor.numpy().astype(np.longdouble)


def errors(dtype, device):
    limit = np.log(torch.finfo(dtype).max)
    x = torch.cat([normal_patterns(dtype, COUNT).abs(), sample(COUNT, dtype, 0.5, 2)])
    y = sample(len(x), dtype, -limit, limit, seed=1)
    cases = {
        "div": (np.divide, x, y),
        "sqrt": (np.sqrt, x),
        "rsqrt": (lambda x: 1 / np.sqrt(x), x),
        "exp": (np.exp, y),
        "log": (np.log, x),
        "pow": (np.power, x, y / x.log()),
    }
    for name, (truth, *inputs) in cases.items():
        result = getattr(torch, name)(*(tensor.to(device) for tensor in inputs))
        yield name, worst(result, truth(*map(wide, inputs)))
    result = torch.logspace(-37, 38, COUNT, dtype=dtype, device=device)
    yield "logspace", worst(result, 10 ** np.linspace(-37, 38, COUNT, dtype=np.longdouble))
    for name, data in [("sum", x[COUNT:]), ("std", x[COUNT:] + 1e6)]:
        rows = data.view(8, -1)
        truth = wide(rows).sum(1) if name == "sum" else wide(rows).std(1, ddof=1)
        yield name, worst(getattr(torch, name)(rows.to(device), 1), truth)
    line = x[COUNT:]
    factors = 1 + (line - 1.25) / 100
    yield "cumsum", worst(line.to(device).cumsum(0), wide(line).cumsum())
    yield "cumprod", worst(factors.to(device).cumprod(0), wide(factors).cumprod())
    truth = np.log(np.exp(wide(line)).cumsum())
    yield "logcumsumexp", worst(line.to(device).logcumsumexp(0), truth)


if __name__ == "__main__":
    np.seterr(all="ignore")
    dtypes, devices = (torch.float32, torch.float64), (DEVICE, "cpu")
    columns = [dict(errors(dtype, device)) for dtype in dtypes for device in devices]
    for name in columns[0]:
        print(f"| `{name}` |", " | ".join(column[name] for column in columns), "|")
