"""Times a model's first training step in a fresh process, with the driver's cache cold and warm."""

import argparse
import json
import os
import tempfile
from pathlib import Path

import measure
import peers
import ratios
import torch
from architectures import ARCHITECTURES
from measure import Row
from whole_models import Job

CACHE_VARIABLES = ("XDG_CACHE_HOME", "MESA_SHADER_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH")


def _time(architecture: str, device: str, name: str) -> Row:
    step = Job(architecture, "training", torch.float32, "tiny").prepare(device)
    return {name: measure.best_seconds(step, device, budget=0)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("architectures", nargs="+", choices=ARCHITECTURES)
    parser.add_argument("--json", type=Path, help="also write the seconds here")
    options = parser.parse_args()
    rows: dict[str, Row] = {}
    with peers.present() as others:
        for architecture in options.architectures:
            for side in (peers.Peer("device"), *others):
                with tempfile.TemporaryDirectory() as folder:
                    os.environ.update(dict.fromkeys(CACHE_VARIABLES, folder))
                    for cache in ("cold", "warm"):
                        row = rows.setdefault(f"{architecture}, {cache}", {})
                        row |= side.measure(_time, architecture)
                        side.stop()
    for label, row in rows.items():
        if problem := row.get("device problem"):
            raise RuntimeError(f"The device {problem}")
        print(ratios.line(f"first step of {label}", row))
    if options.json:
        options.json.write_text(json.dumps(rows, indent=1))


if __name__ == "__main__":
    main()
