"""Telling when a hotspot at a known source belongs to a fire that is passing over it."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from fireproc.grid import positions_km
from fireproc.hotspots.events import group_events
from fireproc.sources.parameters import ScreeningParameters

CONCURRENT_SECONDS = 3 * 3600
PASSAGE_DAYS = 3
FRINGE_ALLOWANCE = 2


class Nearby(NamedTuple):
    """The hotspots in and around the sources' footprints."""

    latitude: np.ndarray
    longitude: np.ndarray
    seconds: np.ndarray
    day: np.ndarray
    reach_km: np.ndarray
    explained: np.ndarray
    fringe: np.ndarray
    """Explained, but away from where its source usually shows."""
    too_strong: np.ndarray


def spreading(hotspots: Nearby, parameters: ScreeningParameters) -> np.ndarray:
    """Which explained hotspots have a fire beside them on that day, or on days both before and after."""
    places = positions_km(hotspots.latitude, hotspots.longitude)
    fires = _fires(hotspots, places, parameters)
    found = np.zeros(len(places), bool)
    for reach in np.unique(hotspots.reach_km) if len(fires) else ():
        # In units of the distance and of the time that count, so that one search serves both.
        scaled = places / (parameters.spread_reach * reach)

        def near_fire(rows: np.ndarray, when: np.ndarray, shifts: list[int], scaled: np.ndarray = scaled) -> np.ndarray:
            tree = KDTree(np.c_[scaled[fires], when[fires]], balanced_tree=False)
            queries = (np.c_[scaled[rows], when[rows] + shift] for shift in shifts)
            return np.isfinite([tree.query(query, distance_upper_bound=1)[0] for query in queries])

        rows = np.flatnonzero(hotspots.explained & (hotspots.reach_km == reach))
        rows = rows[near_fire(rows, hotspots.day / (10 * PASSAGE_DAYS), [0])[0]]
        by_day = near_fire(rows, hotspots.day, list(range(-PASSAGE_DAYS, PASSAGE_DAYS + 1)))
        across_midnight = near_fire(rows, hotspots.seconds / CONCURRENT_SECONDS, [0])[0]
        found[rows] = across_midnight | (by_day[: PASSAGE_DAYS + 1].any(axis=0) & by_day[PASSAGE_DAYS:].any(axis=0))
    return found


def _fires(hotspots: Nearby, places: np.ndarray, parameters: ScreeningParameters) -> np.ndarray:
    """The rows that show a fire: too strong for the source, or in an event that lights several unusual pixels.

    A lone hotspot beside a plant is usually the plant, misplaced. It is reported, but makes no fire of the plant.
    """
    rows = np.flatnonzero(~hotspots.explained | hotspots.fringe)
    if not len(rows):
        return rows
    reach = hotspots.reach_km[rows]
    y, x, seconds = (values[rows] for values in (hotspots.latitude, hotspots.longitude, hotspots.seconds))
    event = group_events(y, x, seconds, 1.5 * reach.max(), parameters.event_gap_hours).astype(np.int64)
    pixel = np.round(places[rows] / (0.5 * reach[:, None])).astype(np.int64) @ [1, 1009, 1018081] % 2**32
    lit = (event << 32) + pixel
    unusual, unexplained = (
        np.bincount(np.unique(some) >> 32, minlength=event.max() + 1) for some in (lit, lit[~hotspots.explained[rows]])
    )
    wide = (unexplained >= parameters.spread_places) | (unusual >= parameters.spread_places + FRINGE_ALLOWANCE)
    return rows[wide[event] | hotspots.too_strong[rows]]
