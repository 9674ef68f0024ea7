"""Fire events: hotspots that touch in space and follow each other in time."""

import numpy as np
import pyarrow as pa
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fireproc.grid import KM_PER_DEGREE
from fireproc.hotspots.days import utc_seconds
from fireproc.hotspots.sensors import pixel_sizes
from fireproc.store.tables import box_wkb, with_wkb

_MINUTE_BITS = 27  # 1970 to 2225


def link_km(scales: np.ndarray) -> float:
    """The side of the cells through which hotspots of sensors with these scales are linked."""
    return max(1.0, 1.5 * scales.max(initial=0))


def group_events(
    latitude: np.ndarray, longitude: np.ndarray, seconds: np.ndarray, cell_km: float, gap_hours: float
) -> np.ndarray:
    """An event number for each hotspot, in order of first appearance.

    Two hotspots share an event if they lie in the same or touching cells and are at most `gap_hours` apart.
    """
    if not len(latitude):
        return np.zeros(0, int)
    step, widest = cell_km / KM_PER_DEGREE, int(360 * KM_PER_DEGREE / cell_km) + 1
    columns_in_row = np.maximum(1, (360 / step * np.cos(np.radians(np.arange(180 / step + 2) * step - 90))).astype(int))

    def cell(row: np.ndarray, turn: np.ndarray, east: int = 0) -> np.ndarray:
        columns = columns_in_row[row]
        return (row * widest + ((turn * columns).astype(int) + east) % columns) << _MINUTE_BITS

    row, turn, minute = np.round((latitude + 90) / step).astype(int), longitude / 360 + 0.5, seconds // 60
    keys = cell(row, turn) + minute
    order = np.argsort(keys)
    keys, row, turn, minute = keys[order], row[order], turn[order], minute[order]
    # Each cell's hotspots form a chain in time, so linking to the nearest before and after joins them all.
    following = np.flatnonzero(np.diff(keys) <= gap_hours * 60)
    links = [(following, following + 1)]
    for north, east in ((0, 1), (1, -1), (1, 0), (1, 1)):
        wanted = cell(row + north, turn, east) + minute
        after = np.searchsorted(keys, wanted)
        for other in (np.maximum(after - 1, 0), np.minimum(after, len(keys) - 1)):
            close = np.flatnonzero(np.abs(keys[other] - wanted) <= gap_hours * 60)
            links.append((close, other[close]))
    one, another = (order[np.concatenate(side)] for side in zip(*links, strict=True))
    graph = coo_array((np.ones(len(one), bool), (one, another)), shape=(len(keys), len(keys)))
    return connected_components(graph, directed=False)[1]


def event_table(fires: pa.Table, event: np.ndarray) -> pa.Table:
    """One row for each event number. Its place is its first hotspot's, and its outline the hull of its pixels."""
    order = np.argsort((event.astype(np.int64) << 33) + utc_seconds(fires), kind="stable")
    pixel_km = pixel_sizes(fires)[order]
    fires, event = fires.select(["time", "latitude", "longitude", "frp"]).take(order), event[order]
    counts = np.bincount(event)
    first = np.cumsum(counts) - counts
    latitude, longitude = fires["latitude"].to_numpy(), fires["longitude"].to_numpy()
    table = pa.table(
        {
            "event_id": np.arange(1, len(counts) + 1),
            "start": fires["time"].take(first),
            "end": fires["time"].take(first + counts - 1),
            "latitude": latitude[first],
            "longitude": longitude[first],
            "hotspots": counts,
            "peak_frp": pa.array(np.fmax.reduceat(fires["frp"].to_numpy(), first), from_pandas=True),
        }
    )
    # An event across the 180th meridian stays in one piece, on the side where it began.
    longitude = longitude + 360 * np.round((longitude[first][event] - longitude) / 360)
    return with_wkb(table, *_outlines(latitude, longitude, pixel_km, event, first, counts))


def _outlines(
    y: np.ndarray, x: np.ndarray, pixel_km: np.ndarray, event: np.ndarray, first: np.ndarray, counts: np.ndarray
) -> tuple[pa.Array, list[np.ndarray]]:
    """Each event's outline as WKB, and its west, south, east and north."""
    half_y = pixel_km / (2 * KM_PER_DEGREE)
    half_x = half_y / np.maximum(np.cos(np.radians(y)), 0.01)
    west, south, east, north = x - half_x, y - half_y, x + half_x, y + half_y
    alone, several = first[counts == 1], counts[event] > 1
    boxes = box_wkb(west[alone], south[alone], east[alone], north[alone])
    corners = np.c_[west, south, east, north][several][:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 2)
    # One line through an event's corners has their hull, and costs far less than a point for each.
    lines = shapely.linestrings(corners, indices=np.repeat(np.arange(np.sum(counts > 1)), 4 * counts[counts > 1]))
    hulls = pa.array(shapely.to_wkb(shapely.convex_hull(lines)), pa.binary())
    position = np.where(counts == 1, np.cumsum(counts == 1), len(alone) + np.cumsum(counts > 1)) - 1
    sides = zip((np.minimum, np.minimum, np.maximum, np.maximum), (west, south, east, north), strict=True)
    return pa.concat_arrays([boxes, hulls]).take(position), [most.reduceat(side, first) for most, side in sides]
