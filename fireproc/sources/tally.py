"""The numba kernel that counts when the ground around a point was seen burning."""

import numba
import numpy as np

DAYS, CLOSE_DAYS, MONTHS, MONTHS_OF_YEAR, YEARS, SPELLS, SPREAD = range(7)
REPEAT_WEIGHT = 0.05
"""What a month of the year adds to the spread in each year after its first."""


@numba.njit(cache=True, nogil=True)
def tally(
    latitude: np.ndarray,
    longitude: np.ndarray,
    radius: float,
    step: float,
    columns: int,
    row_bounds: np.ndarray,
    cell_column: np.ndarray,
    cell_latitude: np.ndarray,
    cell_longitude: np.ndarray,
    cell_bounds: np.ndarray,
    day: np.ndarray,
    weight: np.ndarray,
    month_of_day: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill a row of `out` for each point from the sightings of the cells within `radius` degrees of it.

    Cells are sorted by row and column of a lattice of `step` degrees. Days and months count from the record's start.
    """
    day_mark = np.full(len(month_of_day), -1, np.int64)
    close_mark = np.full(len(month_of_day), -1, np.int64)
    years = month_of_day[-1] // 12 + 1
    by_month = np.zeros(12 * years, np.float32)
    for point in range(len(latitude)):
        y, x = latitude[point], longitude[point]
        shrink = max(np.cos(np.radians(y)), 0.01)
        west, east = int(np.floor((x + 180 - radius / shrink) / step)), int((x + 180 + radius / shrink) / step)
        days = close_days = 0
        for row in range(
            max(int((y + 90 - radius) / step), 0), min(int((y + 90 + radius) / step) + 1, len(row_bounds) - 1)
        ):
            for turn in range(-1 if west < 0 else 0, 2 if east >= columns else 1):  # across the 180th meridian
                cell, end = row_bounds[row], row_bounds[row + 1]
                high = end
                while cell < high:
                    middle = (cell + high) // 2
                    if cell_column[middle] + turn * columns < west:
                        cell = middle + 1
                    else:
                        high = middle
                while cell < end and cell_column[cell] + turn * columns <= east:
                    squared = (cell_latitude[cell] - y) ** 2 + ((cell_longitude[cell] + 360 * turn - x) * shrink) ** 2
                    if squared <= radius**2:
                        for sighting in range(cell_bounds[cell], cell_bounds[cell + 1]):
                            when = day[sighting]
                            days += day_mark[when] != point
                            day_mark[when] = point
                            if 4 * squared <= radius**2:
                                close_days += close_mark[when] != point
                                close_mark[when] = point
                            if weight[sighting] > by_month[month_of_day[when]]:
                                by_month[month_of_day[when]] = weight[sighting]
                    cell += 1

        months = months_of_year = years_seen = spells = 0
        spread, last = 0.0, -13
        for month in range(12 * years):
            if by_month[month] > 0:
                months += 1
                spells += month > last + 1
                years_seen += month // 12 > last // 12
                last = month
        for month in range(12):
            most = total = 0.0
            for year in range(years):
                most = max(most, by_month[12 * year + month])
                total += by_month[12 * year + month]
                by_month[12 * year + month] = 0
            months_of_year += most > 0
            spread += most + REPEAT_WEIGHT * (total - most)
        out[point, DAYS], out[point, CLOSE_DAYS], out[point, MONTHS] = days, close_days, months
        out[point, MONTHS_OF_YEAR], out[point, YEARS], out[point, SPELLS] = months_of_year, years_seen, spells
        out[point, SPREAD] = spread
