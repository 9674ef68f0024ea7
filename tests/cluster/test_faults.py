"""A small seeded storm over each batch job. `benchmarks/faults.py` is the full-size one."""

import pytest

from tests.cluster.cases import differences, make_case, results
from tests.cluster.storm import batches_redone, weather


@pytest.mark.parametrize(
    ("job", "batches", "pause", "blows"),
    [
        ("mine", 24, 0.01, ["worker", "worker", "sandbox", "client", "scheduler"]),  # which runs `detect`
        ("subset", 12, 0.02, ["worker", "client"]),
        ("mine from tables", 16, 0.1, ["worker", "client"]),
        ("classify", 9, 0.3, ["worker", "client"]),
        ("segment", 5, 0.002, ["worker", "client"]),
    ],
)
def test_a_storm_changes_no_result(job, batches, pause, blows, tmp_path):
    case = make_case(job, tmp_path / "inputs", batches, spoilt=3 if job != "classify" else 1)
    calm, stormy = weather(case, tmp_path / "calm"), weather(case, tmp_path / "stormy", blows, pause=pause)
    assert differences(results(calm.out), results(stormy.out)) == []
    assert case.named(stormy.out) == case.bad
    assert 0 <= batches_redone(case, calm, stormy) <= stormy.in_flight
