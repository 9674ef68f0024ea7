"""The default method's search for places that burn in a way that vegetation does not."""

import numpy as np

from fireproc.grid import KM_PER_DEGREE, wrap_longitude
from fireproc.hotspots.sensors import COARSE_KM, reach_km
from fireproc.sources.calendar import Record
from fireproc.sources.matching import PlaceIndex
from fireproc.sources.parameters import MiningParameters
from fireproc.sources.tally import DAYS, MONTHS, MONTHS_OF_YEAR, Lattice, build_lattice, tally

MIN_SPELLS = 3
LEAST_WEIGHT = 0.37
YEAR_EVIDENCE, LONE_EVIDENCE = 0.2, 1.0
RELENTLESS_DAYS = 20
"""In a year. Hardly any farmland burns so often, in most months of the year."""
POINT_SHARE = 0.4
"""Of the sightings around a point source, at least this share is in the inner quarter of the area."""
# The surroundings are sampled on two rings.
_ANGLES = np.arange(16) * np.pi / 8
PROBES = np.where(np.arange(16) % 2, 4.5, 2.75)[:, None] * np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]
# In the sorted samples. The fourth busiest is blind to one neighbour, but sees the town from a town's edge.
MIDDLE, BUSY = -8, -4
CHUNK = 2**19


CORE = np.dtype([("y", "f8"), ("x", "f8"), ("surrounding_months", "i2"), ("radius_km", "f8"), ("source", "i4")])


def find_cores(
    y: np.ndarray,
    x: np.ndarray,
    day: np.ndarray,
    frp: np.ndarray,
    scale_km: float,
    record: Record,
    parameters: MiningParameters,
) -> np.ndarray:
    """The places, a third of a pixel apart, at which these hotspots show a source, as `CORE`s."""
    with np.errstate(divide="ignore"):
        weight = np.fmin(np.maximum(parameters.strong_mw * float(scale_km) / frp, LEAST_WEIGHT), 1)
    lattice = build_lattice(y, x, day, weight, parameters.gather_reach * float(reach_km(scale_km)), record)
    found = []
    for start in range(0, len(lattice.latitude), CHUNK):
        y, x = lattice.latitude[start : start + CHUNK], lattice.longitude[start : start + CHUNK]
        counts = tally(lattice, y, x)
        # The costly surroundings are sampled only where empty ones would make a source.
        found.append(np.c_[y, x, counts][_qualifies(counts, np.zeros((len(PROBES), 1)), scale_km, record, parameters)])
    places = np.concatenate(found)
    y, x, counts = places[:, 0], places[:, 1], places[:, 2:]
    sure = _is_relentless(counts, record, parameters)
    around = np.zeros((len(PROBES), len(y)), np.int16)
    around[:, ~sure] = _surroundings(lattice, y[~sure], x[~sure], PlaceIndex(y[sure], x[sure]))
    kept = _qualifies(counts, around, scale_km, record, parameters)
    cores = np.zeros(kept.sum(), CORE)
    cores["y"], cores["x"], cores["surrounding_months"] = y[kept], x[kept], around[BUSY][kept]
    return cores


def _is_relentless(counts: np.ndarray, record: Record, parameters: MiningParameters) -> np.ndarray:
    """Places that are sources whatever is around them."""
    days, months = counts[:, DAYS], counts[:, MONTHS]
    all_year = counts[:, MONTHS_OF_YEAR] >= parameters.fixed_months
    # Where the record is long enough to tell, it must outlast any wildfire.
    lasting = (months > 12) | (len(record.years) == 1)
    return all_year & lasting & (days >= RELENTLESS_DAYS * len(record.years)) & (days >= 3 * months)


def _qualifies(
    counts: np.ndarray, around: np.ndarray, scale_km: float, record: Record, parameters: MiningParameters
) -> np.ndarray:
    """Which places are the core of a source, given the months in which each sample of their surroundings burned."""
    days, close_days, months, months_of_year, years, spells, spread = counts.T
    lone, coarse = around[-1] == 0, scale_km >= COARSE_KM
    # One wildfire, however long, is one spell.
    returns = spells >= MIN_SPELLS
    # Vegetation burns in its season, and so does the land around it.
    evidence = spread + YEAR_EVIDENCE * years + LONE_EVIDENCE * lone - around[MIDDLE]
    # Under coarse pixels, chance alone gives busy farmland a high score.
    scored = (evidence >= parameters.evidence) & (lone | (not coarse))
    unbroken = (months_of_year >= parameters.fixed_months) & (months >= 3 * spells)
    enough_days = parameters.recurring_days if coarse else np.where(lone, parameters.lone_days, parameters.polar_days)
    pointlike = close_days >= POINT_SHARE * days
    frequent = (days >= enough_days) & (pointlike | (coarse & lone))
    every_year = coarse & lone & (years >= max(len(record.years), parameters.periodic_years + 1))
    repeats = unbroken | (returns & (scored | frequent | every_year))
    stands_out = months >= parameters.contrast * around[BUSY]
    central = close_days >= parameters.core_share * days
    return central & (_is_relentless(counts, record, parameters) | (repeats & stands_out))


def _surroundings(lattice: Lattice, y: np.ndarray, x: np.ndarray, neighbours: PlaceIndex) -> np.ndarray:
    """For each place, the months in which each sample of the ground around it burned, in rising order.

    Ground that belongs to one of the `neighbours`, which are sources beyond doubt, does not count.
    """
    # Places less than a radius apart share their samples.
    row, column = (np.round(values / lattice.radius).astype(np.int64) for values in (y, x))
    _, first, block = np.unique((row << 32) + column, return_index=True, return_inverse=True)
    y, x = row[first] * lattice.radius, column[first] * lattice.radius
    east = lattice.radius / np.maximum(np.cos(np.radians(y)), 0.01)
    months = np.zeros((len(PROBES), len(y)), np.int16)
    for number, (right, up) in enumerate(PROBES):
        probe = np.clip(y + up * lattice.radius, -90, 90), wrap_longitude(x + right * east)
        apart = neighbours.nearest(*probe, 2 * lattice.radius * KM_PER_DEGREE)[0] < 0
        months[number] = tally(lattice, *probe)[:, MONTHS] * apart
    months.sort(axis=0)
    return months[:, block]
