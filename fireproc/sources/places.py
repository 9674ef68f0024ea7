"""The default method's search for places that burn in a way that vegetation does not."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from fireproc.grid import KM_PER_DEGREE, wrap_longitude
from fireproc.hotspots.days import first_days, months_of
from fireproc.sources import tally
from fireproc.sources.calendar import DAY_BITS, Record, run_starts
from fireproc.sources.matching import PlaceIndex
from fireproc.sources.parameters import MiningParameters

CELLS_PER_RADIUS = 3
POLAR_SCALE_KM = 1.5
MIN_SPELLS = 3
LONE_YEARS = 4
# The surroundings are sampled on two rings. The fourth busiest sample stands for them, so that one neighbour, or the
# empty side of a town's edge, decides nothing.
_ANGLES = np.arange(16) * np.pi / 8
PROBES = np.where(np.arange(16) % 2, 4.5, 2.75)[:, None] * np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]
PROBE_RANK = 4
CHUNK = 2**19


class Cores(NamedTuple):
    latitude: np.ndarray
    longitude: np.ndarray
    surrounding_months: np.ndarray


@dataclass(frozen=True)
class Lattice:
    """Hotspots reduced to their different days in each small cell, so that a busy flare costs little."""

    radius: float
    """In degrees."""
    latitude: np.ndarray
    longitude: np.ndarray
    """The mean place of each cell's sightings."""
    arrays: tuple
    """The rest of the kernel's arguments."""

    @classmethod
    def of(
        cls, y: np.ndarray, x: np.ndarray, day: np.ndarray, weight: np.ndarray, radius_km: float, record: Record
    ) -> Self:
        radius = radius_km / KM_PER_DEGREE
        columns = int(360 / radius * CELLS_PER_RADIUS)
        step = 360 / columns
        start, end = first_days(record.months[[0, -1]] + [-11, 1])  # from a January
        keys = ((y + 90) / step).astype(np.int64) * columns + np.minimum(((x + 180) / step).astype(int), columns - 1)
        keys = (keys << DAY_BITS) + (day - start)
        order = np.argsort(keys)
        keys = keys[order]
        first = run_starts(keys)
        weight = np.maximum.reduceat(weight[order], first)
        # Each day counts once towards a cell's place, by its southernmost and westernmost hotspot: any order of rows
        # then gives the same bits.
        y, x = (np.minimum.reduceat(values[order], first) for values in (y, x))
        keys = keys[first]
        bounds = np.r_[run_starts(keys >> DAY_BITS), len(keys)]
        row, column = np.divmod(keys[bounds[:-1]] >> DAY_BITS, columns)
        y, x = (np.add.reduceat(values, bounds[:-1]) / np.diff(bounds) for values in (y, x))
        row_bounds = np.searchsorted(row, np.arange(columns // 2 + 3))
        month_of_day = months_of(np.arange(start, end)) - (record.months[0] - 11)
        days = (keys % 2**DAY_BITS).astype(np.int32)
        arrays = (step, columns, row_bounds, column.astype(np.int32), y, x, bounds, days, weight, month_of_day)
        return cls(radius, y, x, arrays)

    def tally(self, latitude: np.ndarray, longitude: np.ndarray, repeat_weight: float = 0.0) -> np.ndarray:
        out = np.empty((len(latitude), tally.SPREAD + 1), np.float32)
        tally.tally(latitude, longitude, self.radius, *self.arrays, float(repeat_weight), out)
        return out


def find_cores(
    y: np.ndarray,
    x: np.ndarray,
    day: np.ndarray,
    frp: np.ndarray,
    scale_km: float,
    record: Record,
    parameters: MiningParameters,
) -> Cores:
    """The places, a third of a pixel apart, at which these hotspots show a source."""
    weight = np.where(frp > parameters.strong_mw * scale_km, max(parameters.strong_weight, 1e-6), 1).astype(np.float32)
    radius_km = parameters.gather_pixels * scale_km
    lattice = Lattice.of(y, x, day, weight, radius_km, record)
    found = []
    for start in range(0, len(lattice.latitude), CHUNK):
        y, x = lattice.latitude[start : start + CHUNK], lattice.longitude[start : start + CHUNK]
        counts = lattice.tally(y, x, parameters.repeat_weight)
        relentless, repeated, yearly = _candidates(counts, scale_km, record, parameters)
        found.append(np.c_[y, x, counts[:, tally.MONTHS], relentless, repeated][relentless | repeated | yearly])
    y, x, months, relentless, repeated = np.concatenate(found).T
    relentless, repeated = relentless > 0, repeated > 0

    around, busiest = np.zeros((2, len(y)))
    neighbours = PlaceIndex(y[relentless], x[relentless])
    around[~relentless], busiest[~relentless] = _surroundings(lattice, y[~relentless], x[~relentless], neighbours)
    kept = relentless | (repeated & (months >= parameters.contrast * around)) | (busiest == 0)
    return Cores(y[kept], x[kept], around[kept])


def _candidates(
    counts: np.ndarray, scale_km: float, record: Record, parameters: MiningParameters
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Places that are sources whatever is around them; if they stand out; and only if nothing is around them."""
    days, close_days, months, months_of_year, years, spells, spread = counts.T
    central = close_days >= parameters.core_share * days
    all_year = months_of_year >= parameters.fixed_months
    # One wildfire, however long, is one spell.
    returns = (spells >= MIN_SPELLS) & (years >= 2)
    relentless = all_year & (days >= 20 * len(record.years)) & (days >= 3 * months)
    enough_days = parameters.polar_days if scale_km < POLAR_SCALE_KM else parameters.recurring_days
    repeated = all_year | (returns & (days >= enough_days)) | (returns & (spread >= parameters.year_spread))
    yearly = returns & ((years >= max(LONE_YEARS, len(record.years))) | (days >= parameters.recurring_days))
    return relentless & central, repeated & central, yearly & central


def _surroundings(
    lattice: Lattice, y: np.ndarray, x: np.ndarray, neighbours: PlaceIndex
) -> tuple[np.ndarray, np.ndarray]:
    """The months in which the ground around each place burned: the usual figure and the highest.

    Ground that belongs to one of the `neighbours`, which are sources beyond doubt, does not count.
    """
    # Places less than a radius apart share their samples.
    row, column = (np.round(values / lattice.radius).astype(np.int64) for values in (y, x))
    _, first, block = np.unique((row << 32) + column, return_index=True, return_inverse=True)
    y, x = row[first] * lattice.radius, column[first] * lattice.radius
    east = lattice.radius / np.maximum(np.cos(np.radians(y)), 0.01)
    months = np.zeros((len(PROBES), len(y)), np.int16)
    for number, (right, up) in enumerate(PROBES):
        probe = y + up * lattice.radius, wrap_longitude(x + right * east)
        apart = neighbours.nearest(*probe, 2 * lattice.radius * KM_PER_DEGREE)[0] < 0
        months[number] = lattice.tally(*probe)[:, tally.MONTHS] * apart
    months.sort(axis=0)
    return months[-PROBE_RANK][block], months[-1][block]
