import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import ranks

EXAMPLE = Path(__file__).parents[2] / "examples" / "distributed_training.py"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


# One test, because each of pytest's workers would start the ranks again.
def test_two_ranks_under_torchrun(tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    address = ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    done = subprocess.run(
        [*torchrun, *address, ranks.__file__, EXAMPLE],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "TORCH_EXT_VISIBLE_DEVICES": "0,0"},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    first, _, last = map(float, re.findall(r"loss (\S+)", done.stdout))
    assert last < first
    outcomes = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2)]
    assert list(outcomes[0]) == list(ranks.CHECKS)
    failures = [text for rank in outcomes for text in rank.values() if text != "passed"]
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)
