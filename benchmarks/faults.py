"""Each batch job on a real Dask cluster under a seeded storm of kills, beside a calm run. It fails if they differ."""

import sys
import tempfile
from pathlib import Path

from benchmarks.harness import print_table
from tests.cluster.cases import JOBS, differences, make_case, results
from tests.cluster.storm import batches_redone, weather

BLOWS = 20 * ["worker"] + 3 * ["sandbox"] + 5 * ["client"] + ["scheduler"]
FEW_BLOWS = 3 * ["worker"] + ["sandbox", "client", "scheduler"]
ITEM_TIMEOUT = 20
# Batches, spoilt files, blows, and a pause at each file so that the work outlasts the storm.
SIZES = {
    "detect": (180, 50, BLOWS, 0.02),
    "subset": (40, 50, FEW_BLOWS, 0.02),
    "mine": (40, 50, FEW_BLOWS, 0.02),
    "mine from tables": (160, 50, FEW_BLOWS, 0.1),
    "classify": (24, 3, FEW_BLOWS, 0.5),
    "segment": (16, 50, FEW_BLOWS, 0.005),
}


def trial(job: str, folder: Path) -> dict[str, object]:
    batches, spoilt, blows, pause = SIZES[job]
    case = make_case(job, folder / "inputs", batches, spoilt, hang=True)
    calm = weather(case, folder / "calm", item_timeout=ITEM_TIMEOUT)
    stormy = weather(case, folder / "stormy", blows, seed=1, pause=pause, item_timeout=ITEM_TIMEOUT)
    unequal, named = differences(results(calm.out), results(stormy.out)), case.named(stormy.out)
    redone = batches_redone(case, calm, stormy)
    assert not unequal, f"{job}: {unequal} differ from a calm run's"
    assert named == case.bad, f"{job}: {named ^ case.bad} are wrongly named or passed"
    assert redone <= stormy.in_flight, f"{job}: {redone} batches were redone, and {stormy.in_flight} were in flight"
    kills = {f"{blow} kills": blows.count(blow) for blow in dict.fromkeys(BLOWS)}
    counts = {"bad files": len(case.bad), "named": len(named), "results that differ": len(unequal)}
    return {"job": job, "files": len(case.files), **kills, **counts, "redone": redone, "in flight": stormy.in_flight}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_table("Faults (simulated inputs)", [trial(job, Path(folder, job)) for job in sys.argv[1:] or JOBS])


if __name__ == "__main__":
    main()
