"""The report on a registry: where the sources are, what they explain, and the evidence for each."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from fireproc.reporting.basemap import Frame
from fireproc.reporting.charts import Figure, month_grid, ranked_bars, stacked_bars
from fireproc.reporting.colours import COLOURS, NEUTRAL
from fireproc.reporting.listing import Column, listing
from fireproc.reporting.maps import HEIGHT, map_figure, marker_sizes, markers
from fireproc.reporting.notes import input_notes
from fireproc.reporting.page import Panel, Section, Tile
from fireproc.reporting.scenes import scene_panels, scenes_behind
from fireproc.sources.calendar import KINDS
from fireproc.sources.stored import FILE_NAME, KIND, RegistrySettings, read_registry
from fireproc.store.files import join
from fireproc.store.tables import read_table

COLUMNS = (
    Column("source_id", "Source"),
    Column("kind", "Kind"),
    Column("status", "Status"),
    Column("latitude", "Latitude", 3),
    Column("longitude", "Longitude", 3),
    Column("days", "Days"),
    Column("hotspots", "Hotspots"),
    Column("usual_frp", "Usual MW", 1),
    Column("first_seen", "First seen"),
    Column("last_seen", "Last seen"),
    Column("reason", "Why"),
)
_QUARTERS = {"Dec–Feb": "#7ea6d8", "Mar–May": "#8cc084", "Jun–Aug": "#f2c14e", "Sep–Nov": "#c97b4a"}


def section(folder: str) -> Section:
    url = join(folder, FILE_NAME)
    registry, settings, simulated = read_registry(url)
    record = read_table(url, KIND, columns=[])[1]
    summary = record["summary"]
    sources = registry.table.sort_by([("days", "descending"), ("source_id", "ascending")])
    funnel, kinds = summary["funnel"], sources["kind"].to_numpy()
    months = np.array(list(summary["months"]), "datetime64[M]").astype(int)
    counts = np.array(list(summary["months"].values())).reshape(-1, 2)
    scenes = scenes_behind(summary["coverage"], folder)

    notes = input_notes(record["unread"], summary["landcover"])
    if missing := [str(year) for year in range(settings.years[0], settings.years[-1]) if year not in settings.years]:
        notes.append(f"There is no data for {', '.join(missing)}: unknown, not free of fire.")
    panels = [
        Panel(
            "figure", "Sources", _map(sources, summary["region"]), "Size shows the days seen. Click one to pick it.", 8
        ),
        Panel("figure", "From hotspots to fires", _funnel(funnel, summary["landcover"]), "Hotspots at each step.", 4),
        Panel("source", "The picked source", _evidence(sources, settings)),
        Panel("listing", "All sources", _listing(sources), "Click a row to pick it. Dates are in UTC."),
    ]
    if len(months):
        no_clouds = (
            "" if scenes else " Hotspot tables say nothing of clouds, so a blank month may be a gap in the data."
        )
        panels += [
            Panel(
                "figure",
                "Hotspots by year and season",
                _seasons(months, counts[:, 1]),
                "Those in forest or on unknown ground. " * summary["landcover"] + "December counts in its own year.",
                6,
            ),
            Panel(
                "figure", "Hotspots by month", month_grid(months, counts[:, 0], ",.0f"), f"All of them.{no_clouds}", 6
            ),
        ]
    if scenes:
        panels += scene_panels(scenes)
    tiles = [
        Tile("hotspots", funnel["hotspots"]),
        *(Tile(f"{kind} sources", int(np.sum(kinds == kind)), COLOURS[kind]) for kind in KINDS),
        Tile("hotspots left as fires", funnel["fires"], COLOURS["fire"]),
    ]
    years = "–".join(map(str, dict.fromkeys((settings.years[0], settings.years[-1]))))
    lead = f"Places that give hotspots but are not wildfires, mined from {years} by the {settings.method} method."
    return Section("Registry", lead, simulated, tiles, panels, notes)


def _map(sources: pa.Table, region: str | None) -> Figure:
    y, x, kinds = (sources[name].to_numpy() for name in ("latitude", "longitude", "kind"))
    outline, sizes = shapely.from_wkt(region), marker_sizes(sources["days"].fill_null(0).to_numpy())
    frame, layers = Frame.around(y, x, outline), []
    for kind in KINDS:
        rows = np.flatnonzero(kinds == kind)
        layers.append(markers(frame, y[rows], x[rows], kind, COLOURS[kind], sizes[rows]) | {"customdata": rows})
    return map_figure(frame, outline, layers)


def _listing(sources: pa.Table) -> dict[str, Any]:
    for name in ("first_seen", "last_seen"):
        sources = sources.set_column(sources.column_names.index(name), name, pc.strftime(sources[name], "%Y-%m-%d"))
    return listing(sources, *COLUMNS) | {"picks": True}


def _funnel(funnel: dict[str, int], mapped: bool) -> Figure:
    steps = {
        "hotspots": ("All hotspots", NEUTRAL),
        "in_forest": ("In forest" if mapped else "Forest unchecked", "#4f8f5b"),
        **{kind: (f"− {kind}", COLOURS[kind]) for kind in KINDS},
        "fires": ("Fires", COLOURS["fire"]),
    }
    labels, colours = zip(*steps.values(), strict=True)
    chart = ranked_bars(labels, [funnel[step] for step in steps], colours, HEIGHT)
    # Each kind's bar is the piece that it takes off the bar above.
    left = funnel["in_forest"] - np.cumsum([funnel[kind] for kind in KINDS])
    chart["data"][0]["base"] = [0, 0, *left, 0]
    return chart


def _seasons(months: np.ndarray, counts: np.ndarray) -> Figure:
    years, year = np.unique(months // 12 + 1970, return_inverse=True)
    quarter = (months + 1) % 12 // 3
    series = {
        name: (np.bincount(year, counts * (quarter == number)), colour)
        for number, (name, colour) in enumerate(_QUARTERS.items())
    }
    return stacked_bars(years, series, "hotspots", barmode="group", xaxis={"type": "category"})


def _evidence(sources: pa.Table, settings: RegistrySettings) -> dict[str, Any]:
    """What the page needs, beside the listing, to show any one source."""
    days, power = (pc.list_flatten(sources[name]) for name in ("sighting_days", "sighting_frp"))
    rules = settings.mining
    shown = ("confidence", "months_seen", "surrounding_months", "sensors", "active_months")
    return {
        **{name: sources[name].to_pylist() for name in shown},
        "active_until": sources["active_until"].cast(pa.string()).to_pylist(),
        "bounds": np.r_[0, np.cumsum(pc.list_value_length(sources["sighting_days"]).fill_null(0).to_numpy())],
        # Small whole numbers pack best.
        "day_steps": np.diff(days.cast(pa.int32()).to_numpy(), prepend=0),
        "tenths_of_mw": np.nan_to_num(10 * power.to_numpy(), nan=-1).round().astype(np.int64),
        "years": [settings.years[0], settings.years[-1]],
        "rules": {
            "fixed": f"A source is fixed if it was seen in {rules.fixed_months} or more consecutive months.",
            "periodic": "A source is periodic if it is not fixed, and came back in the same season of every year "
            f"with data, and of at least {rules.periodic_years}.",
            "recurring": "A source is recurring if it keeps coming back, but is neither fixed nor periodic.",
        },
    }
