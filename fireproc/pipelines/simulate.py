"""`simulate`: a P-Tree archive with a known answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import TYPE_CHECKING, Any, Unpack

import msgspec

from fireproc.batch.work import Batch
from fireproc.catalog import from_catalog
from fireproc.errors import FireprocError, InputError
from fireproc.grid import Region
from fireproc.period import Moment, Period, Years
from fireproc.pipelines.run import Run, RunOptions, start_run
from fireproc.scenes.names import FULL_DISK
from fireproc.scenes.raster import Raster
from fireproc.scenes.schedule import Schedule
from fireproc.simulation.ptree_writer import ptree_path, write_ptree
from fireproc.simulation.truth import truth_table
from fireproc.simulation.world import World
from fireproc.store.files import exists, join, redact, remove
from fireproc.store.provenance import fingerprint, provenance, to_json
from fireproc.store.tables import read_table, to_geodataframe, with_points, write_table

if TYPE_CHECKING:
    import geopandas

DEFAULT_BOX = (110.6, 26.4, 112.5, 28.3)
PIXEL_DEGREES = 0.02
SIDES = range(32, 1002)
"""Pixels."""


@dataclass(frozen=True)
class SimulateWork:
    world: World
    archive: str

    def process(self, items: Sequence[datetime]) -> Iterator[None]:
        for time in items:
            if counts := self.world.scene(time):
                write_ptree(join(self.archive, ptree_path(time)), time, self.world.landscape.raster, counts)
            yield None

    def failed(self, item: datetime, reason: str) -> None:
        raise FireprocError(f"could not simulate the scene of {item}: {reason}")

    def encode(self, results: Iterator[None]) -> bytes:
        return provenance("simulation part", slots=len(list(results)))


@from_catalog
def simulate(
    *,
    bbox: Sequence[float] = DEFAULT_BOX,
    years: Years | None = None,
    start: Moment | None = None,
    end: Moment | None = None,
    hours: str = "09:00-17:00",
    every: int = 240,
    timezone: str | None = None,
    seed: int = 0,
    **options: Unpack[RunOptions],
) -> "geopandas.GeoDataFrame | None":
    """Write simulated scenes under `out/archive`, and return what was planted in them; a dry run returns None.

    The answer is also in `truth.parquet`, and a Sentinel-2 image with training polygons is under `sentinel2`. The
    period is 2019-2023 unless given. The other options are those of `detect`.
    """
    with start_run("simulate", options) as run:
        period = Period.from_options(years or (None if start or end else "2019-2023"), start, end, timezone)
        if not (period.start and period.end):
            raise InputError("give both --start and --end, or --years")
        if not isinstance(seed, int) or seed < 0:
            raise InputError(f"--seed must be a whole number from 0, not {seed!r}")
        region = Region.from_box(bbox)
        raster, schedule = _raster(region), Schedule.from_options(period, hours, every, region)
        if not (times := sorted(schedule.missing(FULL_DISK, []))):
            raise InputError("no slot fits these dates, hours and cadence")
        run.parameters |= {
            "bbox": region.bounds,
            "seed": seed,
            "slots": fingerprint(times),
            "hours": hours,
            "every": every,
        }
        _refuse_other_archive(run)
        world = World.generate(raster, times[0], times[-1], seed)
        truth = with_points(truth_table(world))
        if not run.dry_run:
            write_table(truth, run.path("truth.parquet"), "simulation truth", run.parameters, simulated=True)
        pending = run.map(SimulateWork(world, run.path("archive")), list(_months(run, times)), "scene")
        if run.dry_run:
            run.say(f"To simulate: {sum(len(batch.items) for batch in pending):,} of {len(times):,} slots.")
            return None
        if not exists(run.path("sentinel2", "labels.geojson")):
            from fireproc.simulation.sentinel2 import write_sentinel2

            write_sentinel2(run.path("sentinel2"), world.landscape.classes, world.landscape.bounds, seed)
        run.counts |= {row["values"]: row["counts"] for row in truth["kind"].value_counts().to_pylist()}
        planted = ", ".join(f"{count} {kind}" for kind, count in run.counts.items())
        run.say(
            f"SIMULATED {len(times):,} slots of {raster.rows}×{raster.columns} pixels, with gaps. Planted: {planted}."
        )
        run.say(f"Wrote archive/, sentinel2/ and truth.parquet in {redact(run.out)}")
    return to_geodataframe(truth)


def _raster(region: Region) -> Raster:
    west, south, east, north = (round(side / PIXEL_DEGREES) for side in region.bounds)
    rows, columns = north - south + 1, east - west + 1
    if rows not in SIDES or columns not in SIDES:
        raise InputError("each side of a simulated --bbox must be from 0.62 to 20 degrees")
    x, y = round(west * PIXEL_DEGREES % 360, 2), round(north * PIXEL_DEGREES, 2)
    if not (80 <= x <= 200 - (columns - 1) * PIXEL_DEGREES and max(north, -south) * PIXEL_DEGREES <= 60):
        raise InputError(f"the box ({region}) is off Himawari's grid, 80E to 160W and 60S to 60N")
    return Raster("", x, y, PIXEL_DEGREES, -PIXEL_DEGREES, rows, columns)


def _refuse_other_archive(run: Run) -> None:
    """Simulated files carry the names of real ones, and must never replace them or mix with another world's."""
    made_with: Any = None
    if exists(run.path("truth.parquet")):
        made_with = read_table(run.path("truth.parquet"), "simulation truth")[1]["parameters"]
    if made_with != msgspec.json.decode(to_json(run.parameters)) and (made_with or exists(run.path("archive"))):
        raise InputError(f"{redact(run.out)} already holds another archive: give another --out")


def _months(run: Run, times: list[datetime]) -> Iterator[Batch]:
    for month, slots in groupby(times, lambda time: f"{time:%Y%m}"):
        part = run.part("simulate", f"{month}-{fingerprint(run.parameters)}")
        if not (run.dry_run or exists(run.path("archive", month))):
            remove(part)
        yield Batch(part, list(slots))
