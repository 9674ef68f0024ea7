"""The default miner: sources are places, with footprints as sharp as the sensors that saw them."""

from collections.abc import Callable
from datetime import tzinfo

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fireproc.hotspots.days import first_days, local_days, months_of
from fireproc.hotspots.sensors import reach_km, sensor_groups
from fireproc.sources.calendar import FIXED, RECURRING, Record, Sightings, judge, run_starts, warping_cost
from fireproc.sources.footprints import footprints
from fireproc.sources.matching import PlaceIndex
from fireproc.sources.parameters import MiningParameters
from fireproc.sources.places import find_cores
from fireproc.sources.registry import Registry, describe, empty_registry, lists, with_columns

UnseenMonths = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From latitudes, longitudes and months to whether each place had no clear look in each month."""


def mine_places(
    hotspots: pa.Table,
    record: Record,
    zone: tzinfo | None,
    parameters: MiningParameters,
    unseen_months: UnseenMonths | None = None,
) -> Registry:
    day = local_days(hotspots, zone)
    cores, source, reached = _find_sources(hotspots, day, record, parameters)
    rows = np.flatnonzero(source >= 0)
    if not len(rows):
        return empty_registry()
    members, source = hotspots.take(rows), source[rows]
    sightings = Sightings.of(source, day[rows], members["frp"].to_numpy())
    core_y, core_x, surrounding, radius, core_source = cores.T
    bounds = np.r_[run_starts(core_source), len(cores)]
    first = bounds[:-1]

    in_record = (record.months >= months_of(np.array([record.first_day]))) & (
        first_days(record.months) <= record.last_day
    )
    unseen = np.tile(~(record.in_data_year & in_record), (len(first), 1))
    if unseen_months:
        unseen |= unseen_months(core_y[first], core_x[first], record.months)
    verdicts = judge(sightings, record, unseen, parameters, warping_cost, parameters.season_days)
    verdicts.kind[verdicts.kind < 0] = RECURRING
    table = describe(members, source, sightings, verdicts, record)

    months, around = table["months_seen"].to_numpy(), np.minimum.reduceat(surrounding, first)
    active_from, active_until = _active_days(sightings, record, unseen, parameters)
    seen = sightings.by_month(record)
    of_year = np.stack([seen[:, record.months % 12 == month].any(axis=1) for month in range(12)], axis=1)
    active = of_year | np.roll(of_year, 1, axis=1) | np.roll(of_year, -1, axis=1) | (verdicts.kind == FIXED)[:, None]
    radius = np.minimum.reduceat(radius, first)
    table = with_columns(
        table,
        status=np.where(active_until < record.last_day, "lapsed", "active"),
        active_from=active_from,
        active_until=active_until,
        active_months=lists(np.nonzero(active)[1] + 1, np.r_[0, np.cumsum(active.sum(axis=1))]),
        surrounding_months=around.astype(int),
        confidence=np.round(np.clip((months - around) / (months + 2), 0, 1), 2),
        hotspots=np.bincount(reached[reached >= 0]),
        radius_km=radius,
        core_latitude=lists(core_y, bounds),
        core_longitude=lists(core_x, bounds),
    )
    return Registry(table, footprints(core_y, core_x, bounds, radius))


def _find_sources(
    hotspots: pa.Table, day: np.ndarray, record: Record, parameters: MiningParameters
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cores, by source; the source of which each hotspot is a sighting; and that in whose footprint it lies.

    A core's row is its latitude, longitude, surrounding months, footprint radius and source. The finest sensor goes
    first. Each coarser one then searches among the hotspots that are left, its own and the finer sensors'.
    """
    y, x, frp = (hotspots[name].to_numpy() for name in ("latitude", "longitude", "frp"))
    _, scales, sensor = sensor_groups(hotspots)
    cores, source, reached = np.zeros((0, 5)), *np.full((2, len(y)), -1, np.int32)

    def claim(rows: np.ndarray, found: np.ndarray, reach: float) -> None:
        if len(found):
            widest = max(parameters.footprint_reach, parameters.gather_reach) * reach
            core, distance = PlaceIndex(found[:, 0], found[:, 1]).nearest(y[rows], x[rows], widest)
            for owner, near in ((reached, core >= 0), (source, distance <= parameters.gather_reach * reach)):
                owner[rows[near]] = found[core[near], 4]

    for number, (scale, reach) in enumerate(zip(scales, reach_km(scales), strict=True)):
        claim(np.flatnonzero(sensor == number), cores, reach)
        rows = np.flatnonzero((sensor <= number) & (reached < 0))
        if not np.any(sensor[rows] == number):
            continue
        pool = rows if len(rows) < len(y) else slice(None)
        found = find_cores(y[pool], x[pool], day[pool], frp[pool], scale, record, parameters)
        if number:  # a sensor that never saw a place cannot lend it a wider footprint
            own = rows[sensor[rows] == number]
            witnessed = PlaceIndex(y[own], x[own]).nearest(*found[:2], parameters.gather_reach * reach)[0] >= 0
            found = type(found)(*(values[witnessed] for values in found))
        if len(found.latitude):
            radius = parameters.footprint_reach * reach
            groups = _touching(found.latitude, found.longitude, 1.1 * reach) + cores[:, 4].max(initial=-1) + 1
            new = np.column_stack([*found, np.full(len(groups), radius), groups])[np.argsort(groups, kind="stable")]
            claim(rows, new, reach)
            cores = np.r_[cores, new]
    return cores, source, reached


def _touching(latitude: np.ndarray, longitude: np.ndarray, within_km: float) -> np.ndarray:
    one, other = PlaceIndex(latitude, longitude).tree.query_pairs(within_km, output_type="ndarray").T
    graph = coo_array((np.ones(len(one), bool), (one, other)), shape=(len(latitude), len(latitude)))
    return connected_components(graph, directed=False)[1]


def _active_days(
    sightings: Sightings, record: Record, unseen: np.ndarray, parameters: MiningParameters
) -> tuple[np.ndarray, np.ndarray]:
    """The first and last day on which each source explains a hotspot.

    A silence counts only while the place could be seen, and only if it is twice the longest that the source has kept.
    """
    starts = sightings.bounds[:-1]
    first, last = sightings.day[starts], sightings.day[sightings.bounds[1:] - 1]
    gaps = np.diff(sightings.day, prepend=0)
    gaps[starts] = 0
    patience = np.clip(2 * np.maximum.reduceat(gaps, starts), parameters.quiet_days, parameters.expiry_days)
    begins, ends = (np.clip(first_days(record.months + shift), record.first_day, record.last_day) for shift in (0, 1))
    before = (np.clip(first[:, None], begins, ends) - begins) * ~unseen
    after = (ends - np.clip(last[:, None], begins, ends)) * ~unseen

    return (
        np.where(before.sum(axis=1) > patience, first, first - parameters.expiry_days),
        np.where(after.sum(axis=1) > patience, last + patience, last + parameters.expiry_days),
    )
