"""Plotly figures, as plain dictionaries: plotly.py's own classes would take longer than all the rest of a report."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Figure = dict[str, Any]

MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
BLUES = [[0, "#f3f7fd"], [1, "#7faae6"]]


def figure(traces: Sequence[Mapping[str, Any]], height: int = 300, **layout: Any) -> Figure:
    return {"data": traces, "layout": {"height": height, **layout}}


def ranked_bars(
    labels: Sequence[str], values: Sequence[float], colours: Sequence[str], height: int, number_format: str = ","
) -> Figure:
    """Horizontal bars from the top down, each with its figure."""
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": labels,
        "x": values,
        "marker": {"color": colours},
        "text": [format(value, number_format) for value in values],
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    across = {"visible": False, "range": [0, 1.25 * (max(values) or 1)]}
    return figure(
        [bars],
        height,
        xaxis=across,
        yaxis={"autorange": "reversed", "ticksuffix": "  "},
        bargap=0.35,
        margin={"l": 116},
    )


def stacked_bars(x: Any, series: Mapping[str, tuple[Any, str]], unit: str, **layout: Any) -> Figure:
    """`series` gives each name's values and colour."""
    bars = [
        {"type": "bar", "name": name, "x": x, "y": values, "marker": {"color": colour}}
        for name, (values, colour) in series.items()
    ]
    upward = {"title": {"text": unit}, "rangemode": "nonnegative"}
    return figure(bars, **{"barmode": "stack", "hovermode": "x unified", "yaxis": upward, **layout})


def month_grid(months: np.ndarray, values: np.ndarray, number_format: str, **style: Any) -> Figure:
    """A cell for each month of each year. `months` count from 1970; those not given stay blank."""
    years = np.arange(months.min() // 12, months.max() // 12 + 1)
    grid = np.full((len(years), 12), np.nan)
    grid[months // 12 - years[0], months % 12] = values
    labels = [["" if np.isnan(value) else format(value, number_format) for value in row] for row in grid]
    return cell_grid(MONTHS, [str(year + 1970) for year in years], grid, labels, **style)


def cell_grid(
    columns: Sequence[str], rows: Sequence[str], shades: np.ndarray, labels: Sequence[Sequence[str]], **style: Any
) -> Figure:
    cells = {
        "type": "heatmap",
        "x": columns,
        "y": rows,
        "z": shades,
        "zmin": 0,
        "text": labels,
        "texttemplate": "%{text}",
        "textfont": {"size": 11},
        "hoverinfo": "skip",
        "colorscale": BLUES,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    axis = {"type": "category", "showgrid": False, "fixedrange": True}
    return figure(
        [cells | style], max(300, 22 * len(rows)), xaxis=axis, yaxis=axis | {"autorange": "reversed"}, margin={"t": 8}
    )
