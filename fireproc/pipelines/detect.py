"""`detect`: from scenes to a table of hotspots."""

from datetime import date
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple, Unpack

import numpy as np
import pyarrow as pa

from fireproc.batch.work import Batch
from fireproc.catalog import build_parameters, from_catalog
from fireproc.detection.parameters import DetectionParameters
from fireproc.hotspots.table import ROW_ORDER, hotspot_table
from fireproc.pipelines.run import Run, start_run
from fireproc.pipelines.scene_options import DetectOptions, chosen_method
from fireproc.pipelines.scene_plan import SCENE_TIMEOUT, ScenePlan, slot_identity
from fireproc.pipelines.scene_work import HOTSPOT, DayPart, DetectWork, read_part
from fireproc.scenes.archive import by_day
from fireproc.scenes.coverage import Looks, Tally, write_coverage
from fireproc.scenes.names import sensor_of
from fireproc.scenes.scene import Slot
from fireproc.store.files import redact
from fireproc.store.provenance import fingerprint, provenance
from fireproc.store.tables import to_geodataframe, with_points, write_table

if TYPE_CHECKING:
    import geopandas


class Detection(NamedTuple):
    hotspots: pa.Table
    scenes: pa.Table
    coverage: str
    """The URL of `coverage.nc`."""
    simulated: bool


@from_catalog
def detect(**options: Unpack[DetectOptions]) -> "geopandas.GeoDataFrame | None":
    """Find hotspots in Himawari or GOES scenes, and return them; a dry run returns None.

    Writes `hotspots.parquet`, `scenes.parquet` and `coverage.nc`. Days that an earlier run finished are not read again.

    >>> fireproc.detect(scenes="archive", bbox=(108.8, 24.6, 114.3, 30.2), years="2023")  # doctest: +SKIP
    """
    with start_run("detect", options, SCENE_TIMEOUT) as run:
        if (found := run_detection(run, options)) is None:
            return None
        run.say(f"Wrote hotspots.parquet, scenes.parquet and coverage.nc in {redact(run.out)}")
    return to_geodataframe(with_points(found.hotspots))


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

    joined, months = _join(run, batches)
    table = scenes.record(run, run.path(f"{prefix}scenes.parquet"), joined.outcomes, joined.clear_fractions, len(new))
    simulated = any(outcome.simulated for outcome in joined.outcomes)
    hotspots = _hotspots(scenes.plan.slots, joined)
    coverage = run.path(f"{prefix}coverage.nc")
    write_coverage(coverage, months, provenance("coverage", parameters, simulated=simulated))
    write_table(
        with_points(hotspots), run.path(f"{prefix}hotspots.parquet"), "hotspots", parameters, simulated=simulated
    )
    run.counts |= {"hotspots": len(hotspots), "simulated": simulated}
    run.say(f"Hotspots: {len(hotspots):,} ({method} method).")
    return Detection(hotspots, table, coverage, simulated)


def _join(run: Run, batches: list[Batch]) -> tuple[DayPart, dict[date, list[Looks]]]:
    joined, months = DayPart([], [], [], []), {}
    for month, days in groupby(batches, lambda batch: batch.items[0].time.date().replace(day=1)):
        tally = Tally()
        for batch in days:
            part = run.read(batch, read_part)
            joined.outcomes += part.outcomes
            joined.clear_fractions += part.clear_fractions
            joined.hotspots += part.hotspots
            for looks in part.looks:
                tally.add(looks.raster, looks.counts)
        months[month] = tally.looks()
    return joined, months


def _hotspots(slots: list[Slot], joined: DayPart) -> pa.Table:
    rows = np.frombuffer(b"".join(joined.hotspots), HOTSPOT)
    slot = np.repeat(np.arange(len(slots)), [len(found) // HOTSPOT.itemsize for found in joined.hotspots])
    platforms = [outcome.platform for outcome in joined.outcomes]
    columns = {
        **{name: np.ascontiguousarray(rows[name]) for name in HOTSPOT.names or ()},
        "background_pixels": np.nan_to_num(rows["background_pixels"]).astype(np.int16),
        "time": pa.array([each.time for each in slots]).take(slot),
        "platform": pa.array(platforms).take(slot),
        "sensor": pa.array(map(sensor_of, platforms)).take(slot),
    }
    return hotspot_table(columns).sort_by(ROW_ORDER)
