"""Runs PyTorch's op_db against the CPU. From the checkout: PYTHONPATH=test python -m conformance

Outcomes add up in build/conformance.json, so a run can go in pieces. Once that holds every entry,
docs/operators.md is written from it.
"""

import argparse
import dataclasses
import json
import os
import re
import sys
import traceback
from pathlib import Path

# The workers already fill the cores, and threads do not survive their fork.
os.environ.setdefault("LP_NUM_THREADS", "0")
os.environ["OMP_NUM_THREADS"] = "1"

from conformance import table
from conformance.entries import ENTRIES, FORMS, Outcome, check_entry, dtypes_of
from conformance.workers import run_jobs

from torch_ext.device import get_device_properties

ROOT = Path(__file__).resolve().parents[2]
STORE = ROOT / "build" / "conformance.json"


def work(entry, dtype, forms, most):
    try:
        return check_entry(entry, dtype, forms, most)
    except Exception:
        return Outcome(problems=[traceback.format_exc(limit=-2)])


def parse():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entries", nargs="?", default=".*", help="a pattern for whole names")
    parser.add_argument("--dtypes", default=".*", help="a pattern, such as 'float32|int64'")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS)
    parser.add_argument("--most", type=int, help="samples for each form")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--again", action="store_true", help="only what failed or has not run")
    return parser.parse_args()


def main():
    options = parse()
    results = json.loads(STORE.read_text()) if STORE.exists() else {}
    everything = [(entry, dtype) for entry in ENTRIES for dtype in dtypes_of(entry)]

    def passed(entry, dtype):
        return results.get(entry, {}).get(dtype, {"problems": True})["problems"] == []

    jobs = [
        (entry, dtype, options.forms, options.most)
        for entry, dtype in everything
        if re.fullmatch(options.entries, entry) and re.fullmatch(options.dtypes, dtype)
        if not (options.again and passed(entry, dtype))
    ]
    if not jobs and not options.again:
        sys.exit("No entry has such a name and dtype")
    failed, whole = 0, options.forms == FORMS and not options.most
    try:
        outcomes = run_jobs(work, jobs, options.workers, timeout=600)
        for done, ((entry, dtype, *_), outcome) in enumerate(outcomes, 1):
            outcome = Outcome(problems=[outcome]) if isinstance(outcome, str) else outcome
            if whole:
                results.setdefault(entry, {})[dtype] = dataclasses.asdict(outcome)
            failed += bool(outcome.problems)
            for problem in outcome.problems:
                print(f"FAILED {entry} {dtype}: {' '.join(problem.split())[:500]}", flush=True)
            if done % 200 == 0:
                print(f"[{done}/{len(jobs)}] {entry}", flush=True)
    finally:
        if whole:
            STORE.parent.mkdir(exist_ok=True)
            STORE.write_text(json.dumps(results))
    if whole and all(dtype in results.get(entry, {}) for entry, dtype in everything):
        page = table.render(results, get_device_properties().driver)
        (ROOT / "docs" / "operators.md").write_text(page)
    print(f"{len(jobs) - failed} passed, {failed} failed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
