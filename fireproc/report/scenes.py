"""The panels on scenes: which slots have none, and how much of the land clouds hid."""

import numpy as np
import pyarrow as pa

from fireproc.hotspots.days import DAY_SECONDS, months_of, utc_seconds
from fireproc.report.charts import month_grid, stacked_bars
from fireproc.report.page import COLOURS, Panel

_STATUS_COLOURS = {"ok": "#b9c8da", "missing": "#f0a93b", "unreadable": COLOURS["fire"], "outside": "#5b6673"}


def scene_panels(scenes: pa.Table) -> list[Panel]:
    month = months_of(utc_seconds(scenes) // DAY_SECONDS)
    first = month.min()
    month, span = month - first, np.ptp(month) + 1
    status = scenes["status"].to_numpy()
    series = {
        "read" if name == "ok" else name: (np.bincount(month[status == name], minlength=span), colour)
        for name, colour in _STATUS_COLOURS.items()
        if name in status
    }
    months = first + np.arange(span)
    names = months.astype("datetime64[M]").astype(str)
    slots = stacked_bars(names, series, "slots", xaxis={"type": "category", "nticks": 8}, showlegend=True)
    clear = scenes["clear_fraction"].to_numpy()
    known = np.isfinite(clear)
    with np.errstate(invalid="ignore"):
        cloud = 1 - np.bincount(month[known], clear[known], span) / np.bincount(month[known], minlength=span)
    return [
        Panel("figure", "Data gaps", slots, "Slots in each UTC month. A gap is unknown, not free of fire.", 6),
        Panel(
            "figure",
            "Cloud cover",
            month_grid(months, cloud, ".0%", zmax=1),
            "The share of the land that was not seen clear, over each month's scenes.",
            6,
        ),
    ]
