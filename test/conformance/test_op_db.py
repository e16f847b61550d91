"""A seeded part of `make conformance`: every entry, in one dtype, one sample to a form."""

import random

import pytest

PARTS = 8


@pytest.mark.parametrize("part", range(PARTS))
def test_a_part_of_op_db(part):
    # Importing op_db takes seconds, which runs that leave this test out should not pay.
    from conformance.entries import ENTRIES, check_entry, dtypes_of

    chance = random.Random(0)
    entries = filter(dtypes_of, sorted(ENTRIES))
    jobs = [(entry, chance.choice(dtypes_of(entry))) for entry in entries][part::PARTS]
    outcomes = {job: check_entry(*job, most=1) for job in jobs}
    problems = [f"{job}: {text}" for job, outcome in outcomes.items() for text in outcome.problems]
    assert not problems, "\n".join(problems)
    assert sum(outcome.calls - outcome.refused for outcome in outcomes.values()) > len(jobs)
