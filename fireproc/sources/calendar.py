"""When places were seen, and the three rules that give a source its kind."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fireproc.hotspots.days import first_days, months_of
from fireproc.sources.parameters import MiningParameters

KINDS = ("fixed", "periodic", "recurring")
FIXED, PERIODIC, RECURRING, NO_KIND = 0, 1, 2, -1
SEASONS = ("winter", "spring", "summer", "autumn")
WINDOW_MONTHS = 12
DAY_BITS = 20

WarpingCost = Callable[[np.ndarray, np.ndarray], float]


@dataclass(frozen=True)
class Record:
    """The time that the data cover."""

    years: tuple[int, ...]
    """Those with any data, in order."""
    first_day: int
    last_day: int

    @cached_property
    def months(self) -> np.ndarray:
        """Every calendar's axis. It runs from a December, so that it divides into seasons, to a January."""
        return np.arange((self.years[0] - 1970) * 12 - 1, (self.years[-1] - 1969) * 12 + 1)

    @cached_property
    def in_data_year(self) -> np.ndarray:
        return np.isin(self.months // 12 + 1970, self.years)


@dataclass(frozen=True)
class Sightings:
    """Each different pair of a place and a local day, in that order."""

    place: np.ndarray
    day: np.ndarray
    power: np.ndarray
    """The day's highest; NaN if not known."""

    @classmethod
    def of(cls, place: np.ndarray, day: np.ndarray, power: np.ndarray) -> Self:
        keys = (place.astype(np.int64) << DAY_BITS) + day + 1  # by the sun, 1970 can start on day -1
        order = np.argsort(keys)
        keys = keys[order]
        first = run_starts(keys)
        keys = keys[first]
        days = (keys % 2**DAY_BITS - 1).astype(np.int32)
        return cls(keys >> DAY_BITS, days, np.fmax.reduceat(power[order], first))

    @cached_property
    def bounds(self) -> np.ndarray:
        """Where each place's sightings start, and where the last one's end."""
        return np.r_[run_starts(self.place), len(self.place)]

    @property
    def places(self) -> np.ndarray:
        return self.place[self.bounds[:-1]]

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self.bounds)

    def select(self, wanted: np.ndarray) -> Self:
        """Those of the places where `wanted` is true."""
        rows = np.repeat(wanted, self.counts)
        return type(self)(self.place[rows], self.day[rows], self.power[rows])

    def by_month(self, record: Record) -> np.ndarray:
        """Whether each place was seen in each of the record's months."""
        seen = np.zeros((len(self.counts), len(record.months)), bool)
        seen[np.repeat(np.arange(len(seen)), self.counts), months_of(self.day) - record.months[0]] = True
        return seen


@dataclass(frozen=True)
class Verdicts:
    """Each place's kind and the evidence for it."""

    kind: np.ndarray
    consecutive_months: np.ndarray
    season: np.ndarray
    """Of a periodic place: 0 for December to February, and so on. Otherwise -1."""
    season_years: np.ndarray
    """The most years in which it was seen in one season."""
    dtw_distance: np.ndarray

    def select(self, wanted: np.ndarray) -> Self:
        return type(self)(*(values[wanted] for values in vars(self).values()))


def run_starts(ranked: np.ndarray) -> np.ndarray:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.r_[len(ranked) > 0, ranked[1:] != ranked[:-1]])


def judge(
    sightings: Sightings,
    record: Record,
    unseen: np.ndarray,
    parameters: MiningParameters,
    warping_cost: WarpingCost,
    season_days: float = np.inf,
) -> Verdicts:
    """Give each place the first kind that fits. `unseen` marks months, for each place or for all, without data."""
    seen = sightings.by_month(record)
    unseen = unseen & ~seen
    run = _longest_run(seen, unseen)
    kind = np.select(
        [run >= parameters.fixed_months, sightings.counts >= parameters.recurring_days], [FIXED, RECURRING], NO_KIND
    )
    years_seen, every_year = _seasons(seen, unseen, record)
    every_year &= (years_seen >= parameters.periodic_years) & (kind != FIXED)[:, None]

    season, distance = np.full(len(kind), -1), np.full(len(kind), np.nan)
    standards = [_mid_season_days(record, number) for number in range(len(SEASONS))]
    for place in np.flatnonzero(every_year.any(axis=1)):
        days = sightings.day[sightings.bounds[place] : sightings.bounds[place + 1]].astype(float)
        cost, best = min((warping_cost(days, standards[one]), one) for one in np.flatnonzero(every_year[place]))
        if np.sqrt(cost / len(days)) <= season_days:
            # The paper divides by the largest entry of the distance matrix.
            farthest = max(days[-1] - standards[best][0], standards[best][-1] - days[0], 1)
            kind[place], season[place], distance[place] = PERIODIC, best, cost / farthest**2
    return Verdicts(kind, run, season, years_seen.max(axis=1), distance)


def warping_cost(days: np.ndarray, standard: np.ndarray) -> float:
    """The accumulated squared distance along the best DTW path: tslearn's `dtw`, squared.

    tslearn takes some ten seconds to import and compile, which is longer than most of a default run.
    """
    accumulated = np.cumsum((days - standard[0]) ** 2)
    for target in standard[1:]:
        distances = (days - target) ** 2
        along = np.cumsum(distances)
        entering = np.minimum(accumulated, np.r_[np.inf, accumulated[:-1]]) + distances
        accumulated = along + np.minimum.accumulate(entering - along)
    return accumulated[-1]


def _longest_run(seen: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """The most consecutive months with a sighting in any window. An unseen month neither counts nor breaks a run."""
    seen, unseen = (sliding_window_view(months, WINDOW_MONTHS, axis=1) for months in (seen, unseen))
    run = longest = np.zeros(seen.shape[:2], np.int8)
    for month in range(WINDOW_MONTHS):
        run = (run + seen[..., month]) * (seen[..., month] | unseen[..., month])
        longest = np.maximum(longest, run)
    return longest.max(axis=1)


def _seasons(seen: np.ndarray, unseen: np.ndarray, record: Record) -> tuple[np.ndarray, np.ndarray]:
    """For each place and season, the years in which it was seen, and whether it missed none that could show it."""
    span = record.years[-1] - record.years[0] + 1
    years = np.array(record.years) - record.years[0]
    seen, unseen = (months[:, : 12 * span].reshape(-1, span, 4, 3)[:, years] for months in (seen, unseen))
    present = seen.any(axis=3)
    excused = (unseen & seen.any(axis=1, keepdims=True)).any(axis=3)
    return present.sum(axis=1), (present | excused).all(axis=1)


def _mid_season_days(record: Record, season: int) -> np.ndarray:
    start = (np.array(record.years) - 1970) * 12 - 1 + 3 * season
    return ((first_days(start) + first_days(start + 3)) // 2).astype(float)
