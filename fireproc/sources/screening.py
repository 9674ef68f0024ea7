"""Deciding which hotspots a registry explains. Whatever it does not explain is a fire."""

from datetime import tzinfo
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fireproc.hotspots.days import local_days, months_of, utc_seconds
from fireproc.hotspots.sensors import reach_km, sensor_groups
from fireproc.sources.calendar import KINDS
from fireproc.sources.matching import PlaceIndex
from fireproc.sources.paper import cells
from fireproc.sources.parameters import MiningParameters, ScreeningParameters
from fireproc.sources.spreading import Nearby, spreading

LABELS = ("fire", *KINDS, "non_forest")
CORE_PIXELS = 0.7


class Why(IntEnum):
    NO_SOURCE = 0
    EXPLAINED = 1
    NOT_YET = 2
    LAPSED = 3
    OUT_OF_SEASON = 4
    TOO_STRONG = 5
    SPREADING = 6
    NON_FOREST = 7
    NEVER_SCREENED = 8


REASONS = {
    Why.NO_SOURCE: "no known source here",
    Why.EXPLAINED: "{kind} source {source_id}: {reason}",
    Why.NOT_YET: "at source {source_id}, but before it was first seen, on {first_seen:%Y-%m-%d}",
    Why.LAPSED: "at source {source_id}, which has lapsed: the registry last saw it on {last_seen:%Y-%m-%d}",
    Why.OUT_OF_SEASON: "at source {source_id}, but outside the months in which it is active",
    Why.TOO_STRONG: "at source {source_id}, but with far more power than that source has shown",
    Why.SPREADING: "at source {source_id}, but part of a spreading fire",
    Why.NON_FOREST: "too little forest in the pixel",
    Why.NEVER_SCREENED: "in a place that is never screened",
}


class Matches(NamedTuple):
    source: np.ndarray
    """The registry's row for each hotspot, or -1."""
    why: np.ndarray


def match(
    hotspots: pa.Table,
    sources: pa.Table,
    method: str,
    zone: tzinfo | None,
    mining: MiningParameters,
    parameters: ScreeningParameters,
) -> Matches:
    """Find each hotspot's source, and whether that explains it, by the method that mined the registry."""
    if method != "paper":
        return match_places(hotspots, sources, zone, mining, parameters)
    # The paper's screen: a hotspot in a registered cell is never a fire. Known sites are not cells.
    is_listed = pc.equal(sources["status"], "listed").to_numpy()
    listed = np.flatnonzero(is_listed)
    site, why = match_places(hotspots, sources.take(listed), zone, mining, parameters)
    registered = pa.array(cells(sources, mining.cell_degrees), mask=is_listed)
    cell = pc.index_in(cells(hotspots, mining.cell_degrees), registered).fill_null(-1).to_numpy()
    why[cell >= 0] = Why.EXPLAINED
    return Matches(np.where(cell >= 0, cell, np.r_[listed, -1][site]), why)


def match_places(
    hotspots: pa.Table,
    sources: pa.Table,
    zone: tzinfo | None,
    mining: MiningParameters,
    parameters: ScreeningParameters,
) -> Matches:
    """The default screen: a source explains a hotspot only where, when and as strongly as it is known to burn."""
    names, scales, sensor = sensor_groups(hotspots)
    y, x, frp = (hotspots[name].to_numpy() for name in ("latitude", "longitude", "frp"))
    scale, day = scales[sensor], local_days(hotspots, zone)
    reach = mining.footprint_reach * reach_km(scale)
    source, distance = _nearest_source(y, x, reach, parameters.spread_reach * reach.max(initial=0), sources)
    why = np.full(len(y), Why.NO_SOURCE, np.int8)
    rows = np.flatnonzero(source >= 0)
    if not len(rows):
        return Matches(source, why)
    owner, when = source[rows], day[rows]
    active_from, active_until = (sources[name].cast(pa.int32()).to_numpy() for name in ("active_from", "active_until"))
    why[rows] = np.select(
        [
            when < active_from[owner],
            when > active_until[owner],
            ~_active_months(sources)[owner, months_of(when) % 12],
            frp[rows] > _power_limits(sources, names, scales, parameters)[owner, sensor[rows]],
        ],
        [Why.NOT_YET, Why.LAPSED, Why.OUT_OF_SEASON, Why.TOO_STRONG],
        Why.EXPLAINED,
    )
    explained = why == Why.EXPLAINED
    fringe = explained & (distance > CORE_PIXELS * scale) & pc.not_equal(sources["status"], "listed").to_numpy()[source]
    columns = (y, x, utc_seconds(hotspots), day, reach, explained, fringe, why == Why.TOO_STRONG)
    rows = np.flatnonzero(np.isfinite(distance))
    why[rows[spreading(Nearby(*(values[rows] for values in columns)), parameters)]] = Why.SPREADING
    return Matches(source, why)


def label_columns(matches: Matches, sources: pa.Table) -> dict[str, pa.Array]:
    """Each hotspot's `label`, `source_id` and `reason`."""
    cases = pa.array((matches.source.astype(np.int64) + 1) * len(Why) + matches.why).dictionary_encode()
    source, why = np.divmod(cases.dictionary.to_numpy(), len(Why))
    about = sources.select(["source_id", "kind", "reason", "first_seen", "last_seen"])
    facts = about.take(pa.array(source - 1, mask=source == 0)).to_pylist()
    columns = {
        "label": [
            fact["kind"] if case == Why.EXPLAINED else "non_forest" if case == Why.NON_FOREST else "fire"
            for fact, case in zip(facts, why, strict=True)
        ],
        "source_id": [fact["source_id"] for fact in facts],
        "reason": [REASONS[case].format(**fact) for fact, case in zip(facts, why, strict=True)],
    }
    return {name: pa.array(values, pa.string()).take(cases.indices) for name, values in columns.items()}


def _nearest_source(
    y: np.ndarray, x: np.ndarray, reach: np.ndarray, margin_km: float, sources: pa.Table
) -> tuple[np.ndarray, np.ndarray]:
    """The source whose footprint, or the hotspot's own if that is wider, covers each hotspot.

    Also the distance to the nearest core, which is finite up to `margin_km` beyond the footprints.
    """
    source, (closest, distance) = np.full(len(y), -1), np.full((2, len(y)), np.inf)
    radius = sources["radius_km"].to_numpy()
    core_y, core_x = (pc.list_flatten(sources[name]).to_numpy() for name in ("core_latitude", "core_longitude"))
    owner = np.repeat(np.arange(len(sources)), pc.list_value_length(sources["core_latitude"]).to_numpy())
    # One search for each doubling of the radius, so that a small source does not hide a wide one behind it.
    size = np.ceil(np.log2(radius))[owner]
    for one in np.unique(size):
        cores = np.flatnonzero(size == one)
        widest = max(radius[owner[cores]].max(), reach.max(initial=0))
        core, km = PlaceIndex(core_y[cores], core_x[cores]).nearest(y, x, widest + margin_km)
        found = owner[cores][core]
        better = (km <= np.maximum(radius[found], reach)) & (km < closest)
        source[better], closest[better] = found[better], km[better]
        distance = np.minimum(distance, km)
    return source, distance


def _active_months(sources: pa.Table) -> np.ndarray:
    months = sources["active_months"].combine_chunks()
    active = np.zeros((len(sources), 12), bool)
    active[pc.list_parent_indices(months).to_numpy(), months.flatten().to_numpy() - 1] = True
    return active


def _power_limits(
    sources: pa.Table, names: list[str], scales: np.ndarray, parameters: ScreeningParameters
) -> np.ndarray:
    """MW for each source and sensor. A sensor that never saw the source goes by the strongest that did."""
    sensors = sources["sensors"].combine_chunks()
    owner = pc.list_parent_indices(sensors).to_numpy()
    power = sources["sensor_high_frp"].combine_chunks().flatten().to_numpy(zero_copy_only=False)
    strongest = np.full(len(sources), np.nan)
    np.fmax.at(strongest, owner, power)
    high = np.tile(strongest[:, None], len(names))
    sensor = pc.index_in(sensors.flatten(), pa.array(names)).fill_null(-1).to_numpy()
    known = (sensor >= 0) & np.isfinite(power)
    high[owner[known], sensor[known]] = power[known]
    limits = parameters.power_factor * high + parameters.power_margin_mw * scales
    return np.where(np.isnan(high), parameters.unknown_power_mw, limits)
