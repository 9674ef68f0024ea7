"""What burns in a simulated archive, where, and on which days: the known answer."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fireproc.simulation.landscape import CROPLAND, FOREST, Landscape

_SPACING = 7  # pixels between sites, so that each has one right answer
_KINDS = ("fixed", "periodic", "recurring", "wildfire")
_MOST_SITES = 240
_CROP_FIRES_A_YEAR = 30


@dataclass(frozen=True)
class Heat:
    """One planted thing. The arrays have an entry for each day on which it burns."""

    kind: str
    """fixed, periodic, recurring, wildfire or crop_fire."""
    days: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    megawatts: np.ndarray


def plant_heat(landscape: Landscape, days: np.ndarray, rng: np.random.Generator) -> list[Heat]:
    """Sources and wildfires in forest, and crop fires in fields, over `days` (datetime64[D], in order)."""
    planted = []
    for number, (row, column) in zip(range(_MOST_SITES), _sites(landscape, rng), strict=False):
        kind = _KINDS[number % len(_KINDS)]
        if kind == "wildfire":
            planted.append(_wildfire(days, row, column, rng, longest=number < 3 * len(_KINDS)))
        else:
            active = {"fixed": _fixed_days, "periodic": _periodic_days, "recurring": _recurring_days}[kind](days, rng)
            planted.append(_at_one_place(kind, active, row, column, rng))
    fields = rng.permutation(np.argwhere(landscape.deep_in(CROPLAND, 2)))
    for row, column in fields[: _CROP_FIRES_A_YEAR * len(days) // 365]:
        planted.append(_at_one_place("crop_fire", rng.choice(days, 1), row, column, rng))
    return [heat for heat in planted if len(heat.days)]


def _sites(landscape: Landscape, rng: np.random.Generator) -> Iterator[tuple[int, int]]:
    free = landscape.deep_in(FOREST, 2)
    for row, column in rng.permutation(np.argwhere(free)):
        if free[row, column]:
            free[max(row - _SPACING, 0) : row + _SPACING, max(column - _SPACING, 0) : column + _SPACING] = False
            yield row, column


def _at_one_place(kind: str, days: np.ndarray, row: int, column: int, rng: np.random.Generator) -> Heat:
    rows, columns = (np.full(len(days), at + rng.uniform(-0.5, 0.5)) for at in (row, column))
    return Heat(kind, days, rows, columns, rng.uniform(50, 120) * rng.lognormal(0, 0.2, len(days)))


def _wildfire(days: np.ndarray, row: int, column: int, rng: np.random.Generator, longest: bool) -> Heat:
    """A front that moves off, with the ground behind it still burning. The longest outlast the paper's 11 days."""
    length = min(int(rng.integers(18, 26) if longest else rng.integers(1, 10)), len(days))
    burning = days[rng.integers(len(days) - length + 1) :][:length]
    reach = np.concatenate([np.linspace(0, 2, length), np.zeros(length)])
    heading = rng.uniform(0, 2 * np.pi)
    power = np.concatenate([rng.uniform(200, 1500, length), rng.uniform(80, 200, length)])
    return Heat("wildfire", np.tile(burning, 2), row + reach * np.sin(heading), column + reach * np.cos(heading), power)


def _fixed_days(days: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return days[rng.random(len(days)) < 0.6]


def _periodic_days(days: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Five weeks of one season, a little earlier or later each year."""
    years = days.astype("datetime64[Y]")
    middle = (
        rng.choice([28, 105, 197, 288]) + rng.integers(-8, 9, len(np.unique(years)))[(years - years[0]).astype(int)]
    )
    return days[(np.abs((days - years).astype(int) - middle) <= 18) & (rng.random(len(days)) < 0.6)]


def _recurring_days(days: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Scattered days, with each season quiet in some year and no seven months in a row."""
    months = days.astype("datetime64[M]").astype(int)
    season, season_year = (months + 1) % 12 // 3, (months + 1) // 12
    quiet_years = rng.choice(np.unique(months // 12), 4) if len(days) > 2 * 366 else np.zeros(4)
    allowed = days[(season_year != quiet_years[season]) & (months % 7 != rng.integers(7))]
    return np.sort(rng.choice(allowed, min(int(rng.integers(32, 46)), len(allowed) // 2), replace=False))
