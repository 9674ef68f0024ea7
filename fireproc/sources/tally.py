"""Counting when the ground around a point was seen burning: a lattice of sightings, and the numba kernel over it."""

from typing import NamedTuple

import numba
import numpy as np

from fireproc.grid import KM_PER_DEGREE
from fireproc.hotspots.days import first_days, months_of
from fireproc.sources.calendar import DAY_BITS, Record, run_starts

DAYS, CLOSE_DAYS, MONTHS, MONTHS_OF_YEAR, YEARS, SPELLS, SPREAD = range(7)
"""The columns of a tally. Close days are within half the radius, and a spell is a run of months. The spread adds up
each month of the year's heaviest sighting, and `REPEAT_WEIGHT` of that month's in its other years."""
REPEAT_WEIGHT = 0.05
CELLS_PER_RADIUS = 3


class Lattice(NamedTuple):
    """Hotspots reduced to their different days in each small cell, so that a busy flare costs little."""

    radius: float
    """In degrees of latitude."""
    columns: int
    """Around the Earth. Cells are square in degrees, and sorted by row and then column."""
    row_bounds: np.ndarray
    column: np.ndarray
    latitude: np.ndarray
    longitude: np.ndarray
    """The mean place of each cell's sightings."""
    cell_bounds: np.ndarray
    day: np.ndarray
    weight: np.ndarray
    month_of_day: np.ndarray
    """Days and months count from the January a year before the record's first."""


def build_lattice(
    y: np.ndarray, x: np.ndarray, day: np.ndarray, weight: np.ndarray, radius_km: float, record: Record
) -> Lattice:
    radius = radius_km / KM_PER_DEGREE
    columns = int(360 / radius * CELLS_PER_RADIUS)
    step, january = 360 / columns, record.months[0] - 11
    start, end = first_days(np.array([january, record.months[-1] + 1]))
    keys = ((y + 90) / step).astype(np.int64) * columns + np.minimum(((x + 180) / step).astype(int), columns - 1)
    keys = (keys << DAY_BITS) + (day - start)
    order = np.argsort(keys)
    keys = keys[order]
    first = run_starts(keys)
    keys, weight = keys[first], np.maximum.reduceat(weight[order], first)
    cell_bounds = np.r_[run_starts(keys >> DAY_BITS), len(keys)]

    def centres(values: np.ndarray) -> np.ndarray:
        # Each day counts once, by its lowest value: any order of rows then gives the same bits.
        return np.add.reduceat(np.minimum.reduceat(values[order], first), cell_bounds[:-1]) / np.diff(cell_bounds)

    row, column = np.divmod(keys[cell_bounds[:-1]] >> DAY_BITS, columns)
    return Lattice(
        float(radius),
        columns,
        np.searchsorted(row, np.arange(columns // 2 + 3)),
        column.astype(np.int32),
        centres(y),
        centres(x),
        cell_bounds,
        (keys & (2**DAY_BITS - 1)).astype(np.int32),
        weight.astype(np.float32),
        months_of(np.arange(start, end)) - np.int32(january),
    )


@numba.njit(cache=True, nogil=True)
def tally(lattice: Lattice, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """A row for each point, from the sightings in the cells within the lattice's radius of it."""
    radius, columns, row_bounds, column, cell_y, cell_x, cell_bounds, day, weight, month_of_day = lattice
    step = 360 / columns
    out = np.empty((len(latitude), SPREAD + 1), np.float32)
    # Each day holds the last point that counted it, so nothing needs clearing.
    day_mark, close_mark = np.full(len(month_of_day), -1), np.full(len(month_of_day), -1)
    by_month, heaviest = np.zeros(month_of_day[-1] + 1), np.zeros(12)
    for point in range(len(latitude)):
        y, x = latitude[point], longitude[point]
        shrink = max(np.cos(np.radians(y)), 0.01)
        west, east = int(np.floor((x + 180 - radius / shrink) / step)), int((x + 180 + radius / shrink) / step)
        south, north = max(int((y + 90 - radius) / step), 0), min(int((y + 90 + radius) / step), len(row_bounds) - 2)
        days = close_days = 0
        earliest, latest = len(by_month), -1
        for row in range(south, north + 1):
            for turn in range(-1 if west < 0 else 0, 2 if east >= columns else 1):  # across the 180th meridian
                cell, end = row_bounds[row], row_bounds[row + 1]
                cell += np.searchsorted(column[cell:end], west - turn * columns)
                while cell < end and column[cell] + turn * columns <= east:
                    squared = (cell_y[cell] - y) ** 2 + ((cell_x[cell] + 360 * turn - x) * shrink) ** 2
                    if squared <= radius**2:
                        for sighting in range(cell_bounds[cell], cell_bounds[cell + 1]):
                            when = day[sighting]
                            days += day_mark[when] != point
                            day_mark[when] = point
                            if 4 * squared <= radius**2:
                                close_days += close_mark[when] != point
                                close_mark[when] = point
                            month = month_of_day[when]
                            by_month[month] = max(by_month[month], weight[sighting])
                            earliest, latest = min(earliest, month), max(latest, month)
                    cell += 1

        months = months_of_year = years = spells = 0
        spread, last = 0.0, -13
        for month in range(earliest, latest + 1):
            if by_month[month] > 0:
                months += 1
                spells += month > last + 1
                years += month // 12 > last // 12
                last = month
                months_of_year += heaviest[month % 12] == 0
                gain = max(by_month[month] - heaviest[month % 12], 0)
                heaviest[month % 12] += gain
                spread += gain + REPEAT_WEIGHT * (by_month[month] - gain)
                by_month[month] = 0
        heaviest[:] = 0
        out[point, DAYS], out[point, CLOSE_DAYS], out[point, MONTHS] = days, close_days, months
        out[point, MONTHS_OF_YEAR], out[point, YEARS], out[point, SPELLS] = months_of_year, years, spells
        out[point, SPREAD] = spread
    return out
