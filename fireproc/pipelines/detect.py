"""`detect`: from scenes to a table of hotspots."""

import tempfile
from collections.abc import Iterator
from datetime import date
from itertools import groupby
from typing import IO, TYPE_CHECKING, NamedTuple, Unpack

import numpy as np
import pyarrow as pa

from fireproc.batch.work import Batch
from fireproc.catalog import build_parameters, from_catalog
from fireproc.detection.parameters import DetectionParameters
from fireproc.hotspots.table import ROW_ORDER, hotspot_table
from fireproc.pipelines.run import Run, start_run
from fireproc.pipelines.scene_options import DetectOptions, chosen_method
from fireproc.pipelines.scene_plan import SCENE_TIMEOUT, ScenePlan, slot_identity
from fireproc.pipelines.scene_work import HOTSPOT, DetectWork, read_part
from fireproc.scenes.archive import by_day
from fireproc.scenes.coverage import Looks, Tally, write_coverage
from fireproc.scenes.names import sensor_of
from fireproc.scenes.scene import Slot
from fireproc.scenes.visiting import Outcome
from fireproc.store.files import redact
from fireproc.store.provenance import fingerprint, provenance
from fireproc.store.tables import read_table, to_geodataframe, with_points, write_table

if TYPE_CHECKING:
    import geopandas


class Detection(NamedTuple):
    hotspots: str
    """The URL of `hotspots.parquet`."""
    scenes: pa.Table
    coverage: str
    """The URL of `coverage.nc`."""
    simulated: bool


@from_catalog
def detect(*, return_table: bool = True, **options: Unpack[DetectOptions]) -> "geopandas.GeoDataFrame | None":
    """Find hotspots in Himawari or GOES scenes, and return them; None on a dry run or without `return_table`.

    Writes `hotspots.parquet`, `scenes.parquet` and `coverage.nc`. Days that an earlier run finished are not read again.

    >>> fireproc.detect(scenes="archive", bbox=(108.8, 24.6, 114.3, 30.2), years="2023")  # doctest: +SKIP
    """
    with start_run("detect", options, SCENE_TIMEOUT) as run:
        if (found := run_detection(run, options)) is None:
            return None
        run.say(f"Wrote hotspots.parquet, scenes.parquet and coverage.nc in {redact(run.out)}")
        return to_geodataframe(read_table(found.hotspots)[0]) if return_table else None


def plan_detection(options: DetectOptions) -> tuple[ScenePlan, DetectWork]:
    method, thresholds = chosen_method(options), build_parameters(DetectionParameters, options.get("detection"))
    scenes = ScenePlan.from_options(options, stand_ins=method != "paper")
    return scenes, DetectWork(scenes.reading, method, thresholds)


def run_detection(run: Run, options: DetectOptions, prefix: str = "") -> Detection | None:
    """Detect in whatever scenes are not done yet, and write the three files, their names led by `prefix`."""
    scenes, work = plan_detection(options)
    method, thresholds = work.method, work.parameters
    parameters = {**scenes.parameters, "method": method, "detection": thresholds}
    run.parameters |= parameters

    region = scenes.reading.region
    settings = fingerprint(method, thresholds, scenes.reading.bands, region and region.outline.wkb)
    batches = [
        Batch(run.part("detect", f"{day[0].time:%Y%m%d}-{fingerprint(settings, list(map(slot_identity, day)))}"), day)
        for day in by_day(scenes.plan.slots, whole_scenes=region is None)
    ]
    pending = run.map(work, batches, "scene", scenes.plan.files)
    new = [slot for batch in pending for slot in batch.items]
    if run.dry_run:
        scenes.say_dry_run(run, pending, new)
        return None

    # Hotspots wait on disk, so that memory does not grow with the length of the run.
    with tempfile.TemporaryFile() as spool:
        joined = _join(run, batches, spool)
        url = run.path(f"{prefix}scenes.parquet")
        table = scenes.record(run, url, joined.outcomes, joined.clear_fractions, len(new))
        simulated = any(outcome.simulated for outcome in joined.outcomes)
        coverage, hotspots = run.path(f"{prefix}coverage.nc"), run.path(f"{prefix}hotspots.parquet")
        write_coverage(coverage, joined.months, provenance("coverage", parameters, simulated=simulated))
        pieces = _monthly_hotspots(scenes.plan.slots, joined, spool)
        write_table(pieces, hotspots, "hotspots", parameters, simulated=simulated)
    run.counts |= {"hotspots": sum(joined.counts), "simulated": simulated}
    run.say(f"Hotspots: {sum(joined.counts):,} ({method} method).")
    return Detection(hotspots, table, coverage, simulated)


class _Joined(NamedTuple):
    """The lists have an entry for each slot."""

    outcomes: list[Outcome]
    clear_fractions: list[float | None]
    counts: list[int]
    """Of hotspots."""
    months: dict[date, list[Looks]]


def _month(slot: Slot) -> date:
    return slot.time.date().replace(day=1)


def _join(run: Run, batches: list[Batch], spool: IO[bytes]) -> _Joined:
    joined = _Joined([], [], [], {})
    for month, days in groupby(batches, lambda batch: _month(batch.items[0])):
        tally = Tally()
        for batch in days:
            part = run.read(batch, read_part)
            joined.outcomes.extend(part.outcomes)
            joined.clear_fractions.extend(part.clear_fractions)
            joined.counts.extend(len(found) // HOTSPOT.itemsize for found in part.hotspots)
            spool.writelines(part.hotspots)
            for looks in part.looks:
                tally.add(looks.raster, looks.counts)
        joined.months[month] = tally.looks()
    return joined


def _monthly_hotspots(slots: list[Slot], joined: _Joined, spool: IO[bytes]) -> Iterator[pa.Table]:
    times = pa.array([slot.time for slot in slots])
    platforms = pa.array([outcome.platform for outcome in joined.outcomes])
    sensors = pa.array([sensor_of(outcome.platform) for outcome in joined.outcomes])
    spool.seek(0)
    for _, group in groupby(range(len(slots)), lambda index: _month(slots[index])):
        indices = list(group)
        slot = np.repeat(indices, [joined.counts[index] for index in indices])
        rows = np.frombuffer(spool.read(len(slot) * HOTSPOT.itemsize), HOTSPOT)
        columns = {
            **{name: np.ascontiguousarray(rows[name]) for name in HOTSPOT.names or ()},
            "background_pixels": np.nan_to_num(rows["background_pixels"]).astype(np.int16),
            "time": times.take(slot),
            "platform": platforms.take(slot),
            "sensor": sensors.take(slot),
        }
        yield with_points(hotspot_table(columns).sort_by(ROW_ORDER))
