"""Running a job on an outside cluster while its processes are killed at seeded moments."""

import json
import random
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.cluster.outside import OutsideCluster, end
from tests.servers import wait_until

WORKERS = 2
PATIENCE = 600


class Weather(NamedTuple):
    out: Path
    opened: Counter
    """How often a sandbox opened each input file."""
    in_flight: int
    """The most batches that can have been running on what was killed."""


def planted_environment(case, log, pause=0.0):
    """In which the case's files crash and hang, and each opening of an input is put in `log`."""
    log.touch()
    planted = {"log": log, "inputs": case.inputs, "crash": case.crash, "hang": case.hang, "pause": pause}
    return {
        "PYTHONPATH": str(Path(__file__).with_name("planted")),
        "PLANTED": json.dumps(planted | {"native": case.native, "sound_header": case.sound_header}, default=str),
    }


def weather(case, folder, blows=(), seed=0, pause=0.0, item_timeout=60):
    """Run the case to its end. Each blow is "worker", "sandbox", "client" or "scheduler"."""
    folder.mkdir(parents=True)
    environment = planted_environment(case, log := folder / "opened", pause)
    chance = random.Random(seed)
    marks = sorted(chance.randint(1, len(case.files) * 3 // 4) for _ in blows)
    with OutsideCluster(folder / "processes", environment) as cluster:
        words = [f"fireproc.jobs.{case.job}", *case.flags, "--out", folder / "out", "--item-timeout", item_timeout]
        if blows:
            words += ["--scheduler", cluster.address]
            cluster.start_scheduler()
            for _ in range(WORKERS):
                cluster.add_worker()
        client = cluster.start(*words)

        def opened():
            return Counter(log.read_text().splitlines())

        def wait_for_progress(mark):
            """Past the mark, and at work again since the last blow."""
            size = log.stat().st_size
            wait_until(
                lambda: client.poll() is not None or (log.stat().st_size > size and len(opened()) >= mark), PATIENCE
            )
            assert client.poll() is None, f"the job ended before the storm did:\n{client.log.read_text()}"

        for mark, blow in zip(marks, chance.sample(blows, len(blows)), strict=True):
            wait_for_progress(mark)
            time.sleep(chance.uniform(0, 0.1))
            if blow == "client":
                end(client)
                client = cluster.start(*words)
            elif blow == "scheduler":
                cluster.restart()
            else:
                _strike_worker(cluster, chance, blow)
        assert client.wait(PATIENCE) == 0, client.log.read_text()
    return Weather(folder / "out", opened(), sum(WORKERS if blow in ("client", "scheduler") else 1 for blow in blows))


def _strike_worker(cluster, chance, blow):
    worker = chance.choice(wait_until(lambda: [worker for worker in cluster.workers if worker.children()]))
    if blow == "sandbox":  # as the kernel does when memory runs out
        for sandbox in worker.children():
            with suppress(psutil.NoSuchProcess):
                sandbox.kill()
        return
    worker.kill()
    cluster.workers.remove(worker)
    cluster.add_worker()


def batches_redone(case, calm, stormy):
    """Restarts of batches, told by their first files. Those with a crash or a hang are read again by design."""
    firsts = [str(batch[0]) for batch in case.batches if case.crash not in batch and case.hang not in batch]
    return sum(stormy.opened[first] / calm.opened[first] - 1 for first in firsts)
