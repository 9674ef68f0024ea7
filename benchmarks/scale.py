"""Five years of scenes: planning at ten minutes, a run of the paper's size and of a tenth, and adding one day.

Fifteen days of the Hunan box are simulated, and those files are linked under every other day's names.
"""

import json
import tempfile
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path

from benchmarks.harness import Cost, job_cost, print_table
from fireproc.batch.resumable import run_batches
from fireproc.batch.work import Batch, Execution
from fireproc.scenes.raster import Raster
from fireproc.simulation.ptree_writer import ptree_path, write_ptree
from fireproc.simulation.world import World

HUNAN = (108.8, 24.6, 114.3, 30.2)
RASTER = Raster("", 108.8, 30.2, 0.02, -0.02, 281, 276)
FIRST_DAY = datetime(2019, 1, 1, tzinfo=UTC)
DAYS = 1826
PAPER_SLOTS = [timedelta(minutes=30 * step) for step in range(20)]  # 08:00-17:30 in China
ALL_SLOTS = [timedelta(minutes=10 * step) for step in range(144) if step % 72 != 16]  # no image at 02:40 and 14:40
PAPER_FLAGS = ["--bbox", *HUNAN, "--timezone", "Asia/Shanghai", "--hours", "08:00-17:30", "--every", 30]


class Nothing:
    def process(self, items):
        return iter(items)

    def failed(self, item, reason):
        return item

    def encode(self, results):
        return bytes(results)


def simulate_days(folder: Path, raster: Raster, days: range) -> dict[str, list[Path]]:
    """Scenes of some days of a five-year world, by their time of day."""
    world = World.generate(raster, FIRST_DAY, FIRST_DAY + timedelta(days=DAYS), seed=0)
    scenes = defaultdict(list)
    for moment in moments(days, PAPER_SLOTS):
        if counts := world.scene(moment):
            write_ptree(str(path := folder / ptree_path(moment)), moment, raster, counts)
            scenes[f"{moment:%H%M}"].append(path)
    return scenes


def moments(days: range, slots: list[timedelta]) -> list[datetime]:
    return [FIRST_DAY + timedelta(days=day) + slot for day in days for slot in slots]


def link_days(scenes: dict[str, list[Path]], folder: Path, days: range, slots: list[timedelta]) -> list[Path]:
    turns = {hour: cycle(paths) for hour, paths in scenes.items()}
    any_hour = cycle(path for paths in scenes.values() for path in paths)
    links = []
    for moment in moments(days, slots):
        links.append(link := folder / ptree_path(moment))
        link.parent.mkdir(parents=True, exist_ok=True)
        link.hardlink_to(next(turns.get(f"{moment:%H%M}", any_hour)))
    return links


def row(name: str, scenes: int, cost: Cost, out: Path | None = None) -> dict[str, object]:
    counts = json.loads((out / "run.json").read_text())["counts"] if out else {}
    found = {"opened": f"{counts['scenes']['new']:,}", "hotspots": f"{counts['hotspots']:,}"} if out else {}
    figures = {"wall s": cost.wall, "CPU s": cost.cpu, "largest process MB": cost.peak_mb, "all MB": cost.total_peak_mb}
    return {"run": name, "scenes": f"{scenes:,}", **figures, **found}


def task_milliseconds(folder: Path, count: int = 2000) -> float:
    """CPU time of the client, the scheduler and the worker together, for a task that does nothing."""
    seconds = []
    for size in (2, 2, count + 2):  # the first pays for the imports
        batches = [Batch(str(folder / f"{len(seconds)}-{index}"), [0]) for index in range(size)]
        started = time.process_time()
        run_batches(Nothing(), batches, Execution(workers=2), "task")
        seconds.append(time.process_time() - started)
    return 1000 * (seconds[2] - seconds[1]) / count


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        scenes = simulate_days(folder / "simulated", RASTER, range(0, DAYS, 122))
        count = len(link_days(scenes, folder / "dense", range(DAYS + 5), ALL_SLOTS))
        cost = job_cost("detect", "--scenes", folder / "dense", "--bbox", *HUNAN, "--out", folder / "none", "--dry-run")
        rows = [row("detect --dry-run, every 10 minutes", count, cost)]

        def mine(name: str, new_days: range, out: Path) -> dict[str, object]:
            link_days(scenes, folder / "paper", new_days, PAPER_SLOTS)
            cost = job_cost("mine", "--scenes", folder / "paper", *PAPER_FLAGS, "--workers", 2, "--out", out)
            return row(f"mine, {name}", new_days.stop * len(PAPER_SLOTS), cost, out)

        mine("to compile the kernels", range(DAYS // 10), folder / "warm-up")
        rows += [
            mine("a tenth", range(DAYS // 10, DAYS // 10), folder / "a tenth"),
            mine("five years", range(DAYS // 10, DAYS), folder / "five years"),
            mine("with one more day", range(DAYS, DAYS + 1), folder / "five years"),
        ]
        print_table("Scale (simulated scenes of the Hunan box, 2 workers)", rows)
        parts = [part.stat().st_size for part in (folder / "five years/parts/detect").iterdir()]
        costs = {"CPU ms a task": task_milliseconds(folder / "tasks"), "kB a day's part": sum(parts) / len(parts) / 1e3}
        print_table("Cost of a task", [costs])


if __name__ == "__main__":
    main()
