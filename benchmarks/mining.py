"""Speed and memory of `mine` and `screen` on simulated FIRMS files, from the command line, start-up included."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import Cost, job_cost, print_table

FIRST_DAY, DAYS = np.datetime64("2019-01-01"), 1826
KM = 1 / 111.2


def firms_table(rows: int, flare: int = 0, days: int = DAYS, first_day: np.datetime64 = FIRST_DAY) -> pa.Table:
    """MODIS-like hotspots at a constant density: 10% at plants, 30% seasonal crop fires and 60% in wildfires."""
    random = np.random.default_rng(0)
    side = np.sqrt(rows / 4000)  # degrees; about a hotspot in three km² over five years
    plants, crops = rows // 10, 3 * rows // 10
    wild = rows - plants - crops - flare
    plant = random.uniform(0, side, (max(plants // 200, 1), 2))
    ignition = random.uniform(0, [side, side, days], (wild // 20 + 1, 3))[random.integers(0, wild // 20 + 1, wild)]
    place = np.r_[
        plant[random.integers(0, len(plant), plants)] + random.normal(0, 0.35 * KM, (plants, 2)),
        side / 2 + random.normal(0, 0.35 * KM, (flare, 2)),
        random.uniform(0, side, (crops, 2)),
        ignition[:, :2] + random.normal(0, 2 * KM, (wild, 2)),
    ]
    season = 365 * random.integers(0, 5, crops) + random.integers(270, 330, crops)
    day = np.r_[random.integers(0, days, plants + flare), season, ignition[:, 2] + random.integers(0, 5, wild)] % days
    order = np.argsort(day)
    return pa.table(
        {
            "latitude": np.round(place[order, 0] - 10, 4),
            "longitude": np.round(place[order, 1] + 80, 4),
            "brightness": np.round(random.uniform(305, 360, rows), 1),
            "scan": np.round(random.uniform(1, 2, rows), 1),
            "track": np.round(random.uniform(1, 1.4, rows), 1),
            "acq_date": first_day + day[order].astype(int),
            "acq_time": random.integers(3, 7, rows) * 100 + random.integers(0, 60, rows),
            "satellite": pa.array(["Terra", "Aqua"]).take(random.integers(0, 2, rows)),
            "confidence": random.integers(0, 101, rows),
            "bright_t31": np.round(random.uniform(280, 310, rows), 1),
            "frp": np.round(random.lognormal(2.4, 0.4, rows), 1),
            "daynight": pa.array(["D", "N"]).take(random.integers(0, 2, rows)),
        }
    )


def save(table: pa.Table, path: Path) -> Path:
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
    return path


def pandas_and_tslearn(path: Path) -> tuple[float, int]:
    """CPU seconds for the paper's rules as a script would put them, less imports and compiling; and the sources."""
    from tslearn.metrics import dtw

    dtw([0.0, 1.0], [0.0, 1.0])
    started = time.process_time()
    rows = pd.read_csv(path, parse_dates=["acq_date"])
    rows["day"] = (rows.acq_date - pd.Timestamp(FIRST_DAY)).dt.days
    standard, sources = 105.0 + 365 * np.arange(5), 0
    for _, days in rows.groupby([(rows.latitude / 0.02).round(), (rows.longitude / 0.02).round()]).day:
        seen = np.unique(days)
        months = np.unique(seen // 30.44)
        fixed = len(months) >= 7 and (months[6:] - months[:-6] == 6).any()
        periodic = dtw(seen.astype(float), standard) < 100
        sources += fixed or periodic or len(seen) > 11
    return time.process_time() - started, sources


def row(case: str, cost: Cost, baseline: float | None = None) -> dict[str, object]:
    figures = {"case": case, "wall s": cost.wall, "CPU s": cost.cpu, "peak MB": cost.total_peak_mb}
    return figures | ({"baseline CPU s": baseline, "times faster": baseline / cost.cpu} if baseline else {})


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def mine(name: str, rows: int, flare: int = 0) -> Cost:
            history = save(firms_table(rows, flare), folder / "history.csv")
            return job_cost("mine", "--hotspots", history, "--out", folder / name)

        def screen(name: str, rows: int) -> Cost:
            # The same seed and size as the mined million, so that the plants are the same.
            new = firms_table(10**6, days=365, first_day=FIRST_DAY + DAYS)[:rows]
            registry = folder / "million"
            return job_cost(
                "screen", "--registry", registry, "--hotspots", save(new, folder / "new.csv"), "--out", folder / name
            )

        mine("warm", 10**4)  # compiles the kernel
        mined = [row("mine 100,000", mine("small", 10**5))]
        # The baseline's work is the same for every place, and the density is constant: it is run once and scaled.
        per_row = pandas_and_tslearn(folder / "history.csv")[0] / 10**5
        for name, rows, flare in (("million", 1, 0), ("flare", 1, 10**5), ("ten", 10, 0), ("ten-flare", 10, 10**5)):
            case = f"mine {rows} million" + ", 100,000 at one flare" * bool(flare)
            mined.append(row(case, mine(name, rows * 10**6, flare), per_row * rows * 10**6))
        again = job_cost("mine", "--hotspots", folder / "history.csv", "--out", folder / "ten-flare")
        mined.append(row("the same again, its file already read", again, per_row * 10**7))
        print_table("mine, against a pandas group-by with a tslearn call for each cell (scaled from 100,000)", mined)
        screened = [row("one day, 2,700", screen("day", 2700)), row("one year, 1 million", screen("year", 10**6))]
        print_table("screen, to screened.parquet and events.parquet", screened)


if __name__ == "__main__":
    main()
