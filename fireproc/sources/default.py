"""The default miner: sources are places, with footprints as sharp as the sensors that saw them."""

from collections.abc import Callable
from datetime import tzinfo

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fireproc.hotspots.daily import row_counts
from fireproc.hotspots.days import first_days, local_days
from fireproc.hotspots.sensors import reach_km, sensor_groups
from fireproc.sources.calendar import FIXED, PERIODIC, RECURRING, Record, Sightings, judge, run_starts, warping_cost
from fireproc.sources.footprints import footprints
from fireproc.sources.matching import PlaceIndex
from fireproc.sources.parameters import MiningParameters
from fireproc.sources.places import CORE, find_cores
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
    core_y, core_x = cores["y"].copy(), cores["x"].copy()
    bounds = np.r_[run_starts(cores["source"]), len(cores)]
    first = bounds[:-1]

    in_record = (first_days(record.months + 1) > record.first_day) & (first_days(record.months) <= record.last_day)
    unseen = np.tile(~(record.in_data_year & in_record), (len(first), 1))
    if unseen_months:
        unseen |= unseen_months(core_y[first], core_x[first], record.months)
    verdicts = judge(sightings, record, unseen, parameters, warping_cost, parameters.season_days)
    verdicts.kind[verdicts.kind < 0] = RECURRING
    table = describe(members, source, sightings, verdicts, record)

    months, around = table["months_seen"].to_numpy(), np.minimum.reduceat(cores["surrounding_months"], first)
    active_from, active_until = _active_days(sightings, record, unseen, parameters)
    active, radius = _active_months(sightings, record, verdicts.kind), cores["radius_km"][first]
    table = with_columns(
        table,
        status=np.where(active_until < record.last_day, "lapsed", "active"),
        active_from=active_from,
        active_until=active_until,
        active_months=lists(np.nonzero(active)[1] + 1, np.r_[0, np.cumsum(active.sum(axis=1))]),
        surrounding_months=around.astype(int),
        confidence=np.round(np.clip((months - around) / (months + 2), 0, 1), 2),
        hotspots=np.bincount(reached + 1, row_counts(hotspots))[1:].astype(int),
        radius_km=radius,
        core_latitude=lists(core_y, bounds),
        core_longitude=lists(core_x, bounds),
    )
    return Registry(table, footprints(core_y, core_x, bounds, radius))


def _find_sources(
    hotspots: pa.Table, day: np.ndarray, record: Record, parameters: MiningParameters
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cores, by source; the source of which each hotspot is a sighting; and that in whose footprint it lies.

    The finest sensor goes first. Each coarser one then searches among the hotspots that are left, its own and the
    finer sensors'.
    """
    y, x, frp = (hotspots[name].to_numpy() for name in ("latitude", "longitude", "frp"))
    _, scales, sensor = sensor_groups(hotspots)
    cores, source, reached = np.zeros(0, CORE), *np.full((2, len(y)), -1, np.int32)

    def claim(rows: np.ndarray, found: np.ndarray, reach: float) -> None:
        if len(found):
            widest = max(parameters.footprint_reach, parameters.gather_reach) * reach
            core, distance = PlaceIndex(found["y"], found["x"]).nearest(y[rows], x[rows], widest)
            for owner, near in ((reached, core >= 0), (source, distance <= parameters.gather_reach * reach)):
                owner[rows[near]] = found["source"][core[near]]

    for number, (scale, reach) in enumerate(zip(scales, reach_km(scales), strict=True)):
        claim(np.flatnonzero(sensor == number), cores, reach)
        rows = np.flatnonzero((sensor <= number) & (reached < 0))
        if not np.any(sensor[rows] == number):
            continue
        pool = rows if len(rows) < len(y) else slice(None)
        found = find_cores(y[pool], x[pool], day[pool], frp[pool], scale, record, parameters)
        gather_km = parameters.gather_reach * reach
        if number:  # a sensor that never saw a place cannot lend it a wider footprint
            own = rows[sensor[rows] == number]
            found = found[PlaceIndex(y[own], x[own]).nearest(found["y"], found["x"], gather_km)[0] >= 0]
        found["radius_km"] = parameters.footprint_reach * reach
        found["source"] = _touching(found["y"], found["x"], 1.3 * gather_km) + cores["source"].max(initial=-1) + 1
        claim(rows, found, reach)
        cores = np.concatenate([cores, found[np.argsort(found["source"], kind="stable")]])
    return cores, source, reached


def _touching(latitude: np.ndarray, longitude: np.ndarray, within_km: float) -> np.ndarray:
    one, other = PlaceIndex(latitude, longitude).tree.query_pairs(within_km, output_type="ndarray").T
    graph = coo_array((np.ones(len(one), bool), (one, other)), shape=(len(latitude), len(latitude)))
    return connected_components(graph, directed=False)[1]


def _active_months(sightings: Sightings, record: Record, kind: np.ndarray) -> np.ndarray:
    """The months of the year, from January, in which each source explains a hotspot: within one of a sighting.

    A fixed source has all twelve. A periodic one needs two years' sightings, as a wildfire may have passed it once.
    """
    seen = np.pad(sightings.by_month(record), ((0, 0), (1, 1)))
    near = seen[:, :-2] | seen[:, 1:-1] | seen[:, 2:]
    years = np.stack([near[:, record.months % 12 == month].sum(axis=1) for month in range(12)], axis=1)
    return years >= np.select([kind == FIXED, kind == PERIODIC], [0, 2], 1)[:, None]


def _active_days(
    sightings: Sightings, record: Record, unseen: np.ndarray, parameters: MiningParameters
) -> tuple[np.ndarray, np.ndarray]:
    """The first and last day on which each source explains a hotspot.

    A silence counts only while the place could be seen, and must be twice the source's second longest: its longest may
    only be the wait since some passing fire.
    """
    starts = sightings.bounds[:-1]
    first, last = sightings.day[starts], sightings.day[sightings.bounds[1:] - 1]
    gaps = np.diff(sightings.day, prepend=0)
    gaps[starts] = 0
    second_longest = gaps[np.lexsort((gaps, sightings.place))][np.maximum(sightings.bounds[1:] - 2, starts)]
    patience = np.clip(2 * second_longest, parameters.quiet_days, parameters.expiry_days)
    begins, ends = (np.clip(first_days(record.months + shift), record.first_day, record.last_day) for shift in (0, 1))
    before = (np.clip(first[:, None], begins, ends) - begins) * ~unseen
    after = (ends - np.clip(last[:, None], begins, ends)) * ~unseen
    return (
        np.where(before.sum(axis=1) > patience, first, first - parameters.expiry_days),
        np.where(after.sum(axis=1) > patience, last + patience, last + parameters.expiry_days),
    )
