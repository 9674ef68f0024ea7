"""Maps, drawn as SVG so that they need neither WebGL nor a network."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import shapely

from fireproc.reporting.basemap import Frame, outline_rings
from fireproc.reporting.charts import Figure, figure

HEIGHT = 520
MOST_MARKERS = 10_000

_CROWD_MARKERS = 2_500

Trace = dict[str, Any]


def map_figure(frame: Frame, outline: shapely.Geometry | None, layers: Sequence[Mapping[str, Any]]) -> Figure:
    land = "#f6f5f0" if outline is None else "#ecebe5"
    ground = [_area(frame.land(), land, "#b6c2cc", 0.7), _area(outline_rings(outline), "#fdfdfb", "#4b5866", 1.3)]
    axis = {"showgrid": False, "ticksuffix": "°", "ticks": "outside", "showline": True, "mirror": True}
    return figure(
        [*ground, *layers],
        HEIGHT,
        xaxis=axis | {"range": [frame.west, frame.east]},
        yaxis=axis | {"range": [frame.south, frame.north], "scaleanchor": "x", "scaleratio": frame.aspect},
        plot_bgcolor="#dde9f3",
        dragmode="pan",
        showlegend=True,
        meta="map",
    )


def markers(frame: Frame, latitude: np.ndarray, longitude: np.ndarray, name: str, colour: str, size: Any) -> Trace:
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": frame.x(longitude).round(4),
        "y": latitude.round(4),
        "marker": {"color": f"{colour}d9", "size": size, "opacity": 1, "line": {"color": "white", "width": 0.7}},
        "hovertemplate": "%{y}°, %{x}°",
    }


def marker_sizes(amounts: np.ndarray) -> np.ndarray:
    """Diameters in pixels that grow with the amount, and shrink as a map fills."""
    scale = np.clip((300 / max(len(amounts), 1)) ** 0.25, 0.6, 1)
    return (scale * (7 + 13 * np.sqrt(amounts / amounts.max(initial=1)))).round(1)


def crowd(
    frame: Frame, latitude: np.ndarray, longitude: np.ndarray, name: str, colour: str, size: float | None = None
) -> Trace:
    """Any number of hotspots, merged on ever wider cells until few enough. Without a `size`, it shows their number."""
    step = 0.01
    counts: np.ndarray = np.ones(len(latitude))
    while True:
        cell = np.unique(np.round(latitude / step) * 1e6 + np.round(longitude / step), return_inverse=True)[1]
        totals = np.bincount(cell, counts)
        latitude, longitude = (np.bincount(cell, counts * values) / totals for values in (latitude, longitude))
        counts = totals
        if len(counts) <= _CROWD_MARKERS:
            break
        step *= 2
    trace = markers(frame, latitude, longitude, name, colour, size or marker_sizes(counts))
    return trace | {"text": counts.astype(int), "hovertemplate": "%{text:,} near %{y}°, %{x}°"}


def _area(rings: Sequence[np.ndarray], fill: str, edge: str, width: float) -> Trace:
    gap = np.full((1, 2), np.nan)
    x, y = np.concatenate([gap[:0], *(part for ring in rings for part in (ring, gap))]).round(4).T
    line = {"color": edge, "width": width}
    shape = {"type": "scatter", "mode": "lines", "x": x, "y": y, "fill": "toself", "fillcolor": fill, "line": line}
    return shape | {"hoverinfo": "skip", "showlegend": False}
