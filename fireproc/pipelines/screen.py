"""`screen`: label new hotspots against a registry, and group the fires into events."""

from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fireproc.catalog import build_parameters, from_catalog
from fireproc.errors import InputError
from fireproc.hotspots.days import utc_seconds
from fireproc.hotspots.events import event_table, group_events, link_km
from fireproc.hotspots.sensors import pixel_sizes, sensor_groups
from fireproc.hotspots.table import ROW_ORDER
from fireproc.period import parse_zone
from fireproc.pipelines.hotspot_input import (
    FILE_TIMEOUT,
    HotspotOptions,
    gather,
    ground_under,
    open_landcover,
    say_ground,
    table_options,
)
from fireproc.pipelines.run import Run, start_run
from fireproc.sources.listed import read_never_screened, read_sites, touches
from fireproc.sources.parameters import ScreeningParameters
from fireproc.sources.screening import LABELS, Matches, Why, label_columns, match
from fireproc.sources.stored import FILE_NAME, find_registry, read_registry
from fireproc.store.files import Location, exists, redact
from fireproc.store.tables import to_geodataframe, with_points, write_table

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

SCENE_SELECTORS = ("bbox", "region", "years", "start", "end", "hours", "every")


@from_catalog
def screen(
    *,
    registry: Location | None = None,
    screening: ScreeningParameters | Mapping[str, Any] | None = None,
    return_table: bool = True,
    **options: Unpack[HotspotOptions],
) -> "GeoDataFrame | None":
    """Label every hotspot in new scenes or tables, and write `screened.parquet` and `events.parquet`.

    `registry` is the file or folder that `mine` wrote; its method is the one used. `screening` holds fields of
    `ScreeningParameters`. Returns every hotspot with its `label`, `source_id`, `reason` and `event_id`; or None
    without `return_table`, which saves about a second for each million.
    """
    if registry is None:
        raise InputError("no registry is named: give --registry with the sources.parquet that mine wrote")
    parameters = build_parameters(ScreeningParameters, screening)
    url = find_registry(registry)
    known, settings, simulated = read_registry(url)
    options.setdefault("method", settings.method)  # for detection
    never_screened = list(settings.never_screened)
    if "sites" in options:
        known = known.plus(read_sites(options["sites"], table_options(options)))
    if "never_screen" in options:
        never_screened += read_never_screened(options["never_screen"], table_options(options))
    cover = open_landcover(options)

    with start_run("screen", options, FILE_TIMEOUT) as run:
        # What was read for the registry stays as it is, if the two jobs share a folder.
        prefix = "screened-" if exists(run.path(FILE_NAME)) else ""
        if (gathered := gather(run, options, prefix=prefix)) is None:
            return None
        if "hotspots" in options and (unused := [name for name in SCENE_SELECTORS if name in options]):
            run.say(f"Every hotspot in the tables is screened; --{' and --'.join(unused)} would only choose scenes.")
        hotspots = gathered.hotspots.sort_by(ROW_ORDER)
        zone = parse_zone(settings.timezone) if settings.timezone else None
        matches = match(hotspots, known.table, settings.method, zone, settings.mining, parameters)
        ground = None
        if cover:
            ground, non_forest = ground_under(cover, hotspots)
            matches.why[non_forest] = Why.NON_FOREST
        say_ground(run, hotspots, ground)
        if never_screened:
            y, x = hotspots["latitude"].to_numpy(), hotspots["longitude"].to_numpy()
            matches.why[touches(never_screened, y, x, pixel_sizes(hotspots))] = Why.NEVER_SCREENED

        columns = label_columns(matches, known.table)
        fires, event, columns["event_id"] = _events(hotspots, pc.equal(columns["label"], "fire"), parameters)
        if ground is not None:
            columns |= dict(zip(ground.column_names, ground.columns, strict=True))
        screened = with_points(pa.table(dict(zip(hotspots.column_names, hotspots.columns, strict=True)) | columns))
        simulated |= gathered.simulated or bool(cover and cover.simulated)
        used = {
            "registry": redact(url),
            "method": settings.method,
            "screening": parameters,
            "timezone": options.get("timezone", settings.timezone),
        }
        run.parameters |= used
        facts = {"simulated": simulated, "unread": gathered.unread, "coverage": list(map(redact, gathered.coverage))}
        with ThreadPoolExecutor(1) as beside:  # the outlines take as long as writing the hotspots
            outlining = beside.submit(event_table, fires, event)
            write_table(screened, run.path("screened.parquet"), "screened", used, landcover=cover is not None, **facts)
        write_table(events := outlining.result(), run.path("events.parquet"), "events", used, simulated=simulated)
        run.counts |= {"landcover": cover is not None, "simulated": simulated, "events": len(events)}
        _summarise(run, screened, matches, simulated)
    return to_geodataframe(screened) if return_table else None


def _events(
    hotspots: pa.Table, is_fire: pa.Array, parameters: ScreeningParameters
) -> tuple[pa.Table, np.ndarray, pa.Array]:
    """The fires, their event numbers, and every hotspot's event id."""
    fires = hotspots.select(["time", "latitude", "longitude", "frp", "sensor", "pixel_km"]).filter(is_fire)
    y, x = fires["latitude"].to_numpy(), fires["longitude"].to_numpy()
    event = group_events(y, x, utc_seconds(fires), link_km(sensor_groups(fires)[1]), parameters.event_gap_hours)
    ids = pc.replace_with_mask(pa.nulls(len(hotspots), pa.int64()), is_fire, pa.array(event + 1, pa.int64()))
    return fires, event, ids


def _summarise(run: Run, screened: pa.Table, matches: Matches, simulated: bool) -> None:
    found = Counter({one["values"]: one["counts"] for one in screened["label"].value_counts().to_pylist()})
    labels = {label: found[label] for label in LABELS}
    kept = {
        "too strong": [Why.TOO_STRONG],
        "spreading": [Why.SPREADING],
        "out of season": [Why.OUT_OF_SEASON],
        "lapsed or not yet seen": [Why.LAPSED, Why.NOT_YET],
    }
    at_sources = {name: int(np.isin(matches.why, cases).sum()) for name, cases in kept.items()}
    run.counts |= {"hotspots": len(screened), "labels": labels, "fires_at_sources": at_sources}
    by_label = ", ".join(f"{count:,} {label}" for label, count in labels.items())
    run.say(f"Screened {len(screened):,} hotspots{' (SIMULATED data)' * simulated}: {by_label}.")
    if causes := ", ".join(f"{count:,} {name}" for name, count in at_sources.items() if count):
        run.say(f"Kept as fires at known sources: {causes}.")
    run.say(f"Fire events: {run.counts['events']:,}, in {redact(run.path('events.parquet'))}")
    run.say(f"Every hotspot is in {redact(run.path('screened.parquet'))}")
