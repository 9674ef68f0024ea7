"""The panels on scenes: which slots have none, and how much of the land clouds hid."""

import numpy as np
import pyarrow as pa

from fireproc.hotspots.days import utc_seconds
from fireproc.reporting.charts import month_grid, stacked_bars
from fireproc.reporting.colours import COLOURS, NEUTRAL
from fireproc.reporting.page import Panel
from fireproc.store.files import exists, join
from fireproc.store.tables import read_table

_STATUS_COLOURS = {"ok": "#b9c8da", "missing": "#f0a93b", "unreadable": COLOURS["fire"], "outside": "#5b6673"}
_UNITS = {"h": "hour", "D": "day", "M": "month"}
_MOST_BARS = 100


def scenes_behind(coverage: list[str], folder: str) -> pa.Table | None:
    """The scenes that a job's coverage files stand for: where they were or, if it has moved, in its folder."""
    tables = []
    for url in (url.removesuffix("coverage.nc") + "scenes.parquet" for url in coverage):
        if found := next(filter(exists, (url, join(folder, url.rpartition("/")[2]))), None):
            tables.append(read_table(found, "scenes")[0])
    return pa.concat_tables(tables) if tables else None


def scene_panels(scenes: pa.Table) -> list[Panel]:
    for unit in _UNITS:
        times = utc_seconds(scenes).astype("datetime64[s]").astype(f"datetime64[{unit}]")
        if len(bars := np.arange(times.min(), times.max() + 1)) <= _MOST_BARS:
            break
    bar, status = (times - bars[0]).astype(int), scenes["status"].to_numpy()
    names = np.datetime_as_string(bars, "m" if unit == "h" else None)
    across = {"type": "category", "nticks": 5}
    series = {
        "read" if name == "ok" else name: (np.bincount(bar[status == name], minlength=len(bars)), colour)
        for name, colour in _STATUS_COLOURS.items()
        if name in status
    }
    slots = stacked_bars(names, series, "slots", xaxis=across, showlegend=True)

    clear = scenes["clear_fraction"].to_numpy()
    known = np.isfinite(clear)
    with np.errstate(invalid="ignore"):
        hidden = 1 - np.bincount(bar[known], clear[known], len(bars)) / np.bincount(bar[known], minlength=len(bars))
    if unit == "M":
        clouds = month_grid(bars.astype(int), hidden, ".0%", zmax=1)
    else:
        upward = {"range": [0, 1], "tickformat": ".0%"}
        clouds = stacked_bars(names, {"not seen clear": (hidden, NEUTRAL)}, "", xaxis=across, yaxis=upward)
    each = f"in each UTC {_UNITS[unit]}"
    return [
        Panel("figure", "Data gaps", slots, f"Slots {each}. A gap is unknown, not free of fire.", 6),
        Panel("figure", "Cloud cover", clouds, f"The share of the land that was not seen clear {each}.", 6),
    ]
