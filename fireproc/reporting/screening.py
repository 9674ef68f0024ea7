"""The report on a screening: the fires, then what was set aside and why."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fireproc.period import parse_zone
from fireproc.reporting.basemap import Frame
from fireproc.reporting.charts import Figure, ranked_bars
from fireproc.reporting.colours import COLOURS
from fireproc.reporting.listing import MOST_ROWS, Column, listing, time_span
from fireproc.reporting.maps import HEIGHT, MOST_MARKERS, crowd, map_figure, marker_sizes, markers
from fireproc.reporting.notes import input_notes
from fireproc.reporting.page import Panel, Section, Tile
from fireproc.reporting.scenes import scene_panels, scenes_behind
from fireproc.sources.screening import LABELS
from fireproc.store.files import join
from fireproc.store.tables import read_table

_READ = ["time", "latitude", "longitude", "frp", "label", "source_id", "reason", "event_id"]
_SMALL = 5  # pixels, so that the fires stand out


def section(folder: str) -> Section:
    screened, record = read_table(join(folder, "screened.parquet"), "screened", _READ)
    events = read_table(join(folder, "events.parquet"), "events")[0]
    zone = parse_zone(record["parameters"]["timezone"] or "UTC")
    labelled = {label: screened.filter(pc.equal(screened["label"], label)) for label in LABELS}
    fires = labelled["fire"]
    events = events.sort_by([("peak_frp", "descending"), ("hotspots", "descending"), ("event_id", "ascending")])
    aside = _set_aside(screened.filter(pc.not_equal(screened["label"], "fire")))

    place = [Column("latitude", "Latitude", 3), Column("longitude", "Longitude", 3)]
    amount = [Column("hotspots", "Hotspots"), Column("peak_frp", "Peak MW", 1)]
    times = [Column("start", f"First ({zone})"), Column("end", f"Last ({zone})")]
    fire_columns = [Column("event_id", "Event"), *times, *place, *amount, Column("reason", "Why it is kept")]
    aside_columns = [Column("label", "Label"), *amount, *times, Column("reason", "Why")]
    bars = ranked_bars(LABELS, [len(rows) for rows in labelled.values()], [COLOURS[name] for name in LABELS], HEIGHT)
    panels = [
        Panel("figure", "Fires", _map(events, labelled), "Size shows the hotspots. Click a fire to find its row.", 8),
        Panel("figure", "Hotspots by label", bars, "Every hotspot has one label.", 4),
        Panel(
            "listing",
            "Fire events",
            listing(_with_reasons(events[:MOST_ROWS], fires), *fire_columns, zone=zone) | {"picks": True},
            "The strongest first. The place is that of the first hotspot.",
        ),
        Panel(
            "listing",
            "Set aside, and why",
            listing(aside[:MOST_ROWS], *aside_columns, zone=zone),
            "A row for each source and reason.",
        ),
    ]
    if scenes := scenes_behind(record["coverage"], folder):
        panels += scene_panels(scenes)
    notes = input_notes(record["unread"], record["landcover"])
    notes += [
        f"Only the first {MOST_ROWS:,} of {len(rows):,} {what} are listed here; `fireproc export` gives them all."
        for what, rows in (("fire events", events), ("reasons for setting aside", aside))
        if len(rows) > MOST_ROWS
    ]
    tiles = [
        Tile("fire events", len(events), COLOURS["fire"]),
        Tile("fire hotspots", len(fires), COLOURS["fire"]),
        Tile("of them at known sources", pc.count(fires["source_id"]).as_py(), COLOURS["fire"]),
        Tile("set aside", len(screened) - len(fires)),
    ]
    lead = f"{len(screened):,} hotspots{time_span(screened['time'], zone)}, screened against a registry."
    return Section("Screening", lead, record["simulated"], tiles, panels, notes)


def _with_reasons(events: pa.Table, fires: pa.Table) -> pa.Table:
    reasons = fires.group_by("event_id", use_threads=False).aggregate([("reason", "distinct")])
    rows = pc.index_in(events["event_id"], reasons["event_id"].combine_chunks())
    return events.append_column("reason", pc.binary_join(reasons["reason_distinct"].take(rows), "; "))


def _set_aside(hotspots: pa.Table) -> pa.Table:
    sums = {"hotspots": ("time", "count"), "peak_frp": ("frp", "max"), "start": ("time", "min"), "end": ("time", "max")}
    groups = hotspots.group_by(["label", "reason"]).aggregate(list(sums.values()))
    groups = groups.rename_columns({"_".join(made): name for name, made in sums.items()})
    return groups.sort_by([("hotspots", "descending"), ("reason", "ascending")])


def _map(events: pa.Table, labelled: dict[str, pa.Table]) -> Figure:
    places = {label: (rows["latitude"].to_numpy(), rows["longitude"].to_numpy()) for label, rows in labelled.items()}
    frame = Frame.around(*np.concatenate(list(places.values()), axis=1))
    layers = [
        crowd(frame, *places[label], label, COLOURS[label], _SMALL) for label in LABELS[:0:-1] if len(labelled[label])
    ]
    y, x, hotspots = (events[name].to_numpy() for name in ("latitude", "longitude", "hotspots"))
    if len(events) > MOST_MARKERS:
        layers.append(crowd(frame, y[MOST_MARKERS:], x[MOST_MARKERS:], "weaker fires", "#f2a48c", _SMALL))
        y, x, hotspots = y[:MOST_MARKERS], x[:MOST_MARKERS], hotspots[:MOST_MARKERS]
    fires = markers(frame, y, x, "fire", COLOURS["fire"], marker_sizes(hotspots))
    return map_figure(frame, None, [*layers, fires | {"customdata": np.arange(len(y)), "legendrank": 0}])
