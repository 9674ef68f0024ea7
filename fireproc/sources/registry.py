"""The registry: one row for each source, with the evidence for it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from fireproc.grid import wrap_longitude
from fireproc.hotspots.daily import last_times, row_counts
from fireproc.hotspots.days import utc_seconds
from fireproc.hotspots.sensors import sensor_groups
from fireproc.sources.calendar import FIXED, KINDS, PERIODIC, SEASONS, Record, Sightings, Verdicts, run_starts
from fireproc.store.tables import UTC_TIME

SCHEMA = pa.schema(
    [
        ("source_id", pa.string()),
        ("kind", pa.string()),
        ("status", pa.string()),  # active, lapsed, or listed by the user
        ("latitude", pa.float64()),
        ("longitude", pa.float64()),
        ("first_seen", UTC_TIME),
        ("last_seen", UTC_TIME),
        ("days", pa.int32()),
        ("hotspots", pa.int64()),
        ("reason", pa.string()),
        ("confidence", pa.float64()),
        ("consecutive_months", pa.int16()),
        ("season", pa.string()),
        ("season_years", pa.int16()),
        ("dtw_distance", pa.float64()),
        ("months_seen", pa.int16()),
        ("surrounding_months", pa.int16()),
        ("usual_frp", pa.float32()),
        ("active_from", pa.date32()),
        ("active_until", pa.date32()),
        ("radius_km", pa.float64()),
        ("active_months", pa.list_(pa.int8())),
        ("sensors", pa.list_(pa.string())),
        ("sensor_high_frp", pa.list_(pa.float32())),
        ("sighting_days", pa.list_(pa.date32())),
        ("sighting_frp", pa.list_(pa.float32())),
        ("core_latitude", pa.list_(pa.float64())),
        ("core_longitude", pa.list_(pa.float64())),
    ]
)


class Registry(NamedTuple):
    table: pa.Table
    footprints: np.ndarray

    def plus(self, other: Self) -> "Registry":
        return Registry(pa.concat_tables([self.table, other.table]), np.r_[self.footprints, other.footprints])

    def take(self, rows: np.ndarray) -> "Registry":
        return Registry(self.table.take(rows), self.footprints[rows])


def empty_registry() -> Registry:
    return Registry(SCHEMA.empty_table(), np.zeros(0, object))


def lists(values: Any, bounds: np.ndarray) -> pa.Array:
    return pa.ListArray.from_arrays(pa.array(bounds, pa.int32()), pa.array(values, from_pandas=True))


def with_columns(table: pa.Table | None, **columns: Any) -> pa.Table:
    """The table in `SCHEMA`, with these columns replaced. Without a table, the others are null."""
    rows = len(next(iter(columns.values())))

    def column(field: pa.Field) -> Any:
        if field.name not in columns:
            return pa.nulls(rows, field.type) if table is None else table[field.name]
        values = columns[field.name]
        if pa.types.is_date(field.type):
            values = values.astype(np.int32)
        return (values if isinstance(values, pa.Array) else pa.array(values, from_pandas=True)).cast(field.type)

    return pa.Table.from_arrays([column(field) for field in SCHEMA], schema=SCHEMA)


def place_names(latitude: np.ndarray, longitude: np.ndarray) -> list[str]:
    """Ids such as N27.120E112.340."""
    return [
        f"{'NS'[y < 0]}{abs(y):.3f}{'EW'[x < 0]}{abs(x):.3f}"
        for y, x in zip(latitude.tolist(), longitude.tolist(), strict=True)
    ]


def made_unique(names: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    used, uses, result = set(taken), Counter[str](), []
    for name in names:
        unique = name
        while unique in used:
            uses[name] += 1
            unique = f"{name}-{uses[name] + 1}"
        used.add(unique)
        result.append(unique)
    return result


def describe(
    members: pa.Table, source: np.ndarray, sightings: Sightings, verdicts: Verdicts, record: Record
) -> pa.Table:
    """The columns that both methods fill, from the sources' hotspots, of which `source` numbers the owners."""
    y, x = members["latitude"].to_numpy(), members["longitude"].to_numpy()
    order = np.lexsort((x, y, (source.astype(np.int64) << 33) + utc_seconds(members)))
    y, x, weight, rows = y[order], x[order], row_counts(members)[order], np.bincount(source)
    first = np.cumsum(rows) - rows
    counts = np.add.reduceat(weight, first)
    east = (x - np.repeat(x[first], rows) + 180) % 360 - 180
    latitude = np.add.reduceat(y * weight, first) / counts
    months = sightings.by_month(record).sum(axis=1)
    # The hemisphere names the season.
    seasons = [
        SEASONS[(one + 2 * south) % 4] if one >= 0 else None
        for one, south in zip(verdicts.season, latitude < 0, strict=True)
    ]
    sensors, high_frp = _high_power(members, source)
    return with_columns(
        None,
        # Named after its first hotspot, which newer data do not move.
        source_id=made_unique(place_names(y[first], x[first])),
        kind=np.array(KINDS)[verdicts.kind],
        status=["active"] * len(counts),
        latitude=np.round(latitude, 5),
        longitude=np.round(wrap_longitude(x[first] + np.add.reduceat(east * weight, first) / counts), 5),
        first_seen=members["time"].take(order[first]).combine_chunks(),
        last_seen=np.maximum.reduceat(last_times(members).to_numpy()[order], first),
        days=sightings.counts,
        hotspots=counts,
        reason=_reasons(verdicts, seasons, sightings.counts, months),
        consecutive_months=verdicts.consecutive_months,
        season=seasons,
        season_years=verdicts.season_years,
        dtw_distance=verdicts.dtw_distance,
        months_seen=months,
        usual_frp=_power_quantile(sightings, 0.5),
        sensors=sensors,
        sensor_high_frp=high_frp,
        sighting_days=lists(sightings.day.astype("datetime64[D]"), sightings.bounds),
        sighting_frp=lists(sightings.power, sightings.bounds),
    )


def _reasons(verdicts: Verdicts, seasons: list[str | None], days: np.ndarray, months: np.ndarray) -> list[str]:
    reasons = []
    for row, kind in enumerate(verdicts.kind):
        seen = f"{days[row]} days in {months[row]} month{'s' * int(months[row] > 1)}"
        if kind == FIXED:
            reasons.append(f"seen in {verdicts.consecutive_months[row]} consecutive months, and on {seen} in all")
        elif kind == PERIODIC:
            reasons.append(f"seen every {seasons[row]} with data, and on {seen} in all")
        else:
            reasons.append(f"seen on {seen}")
    return reasons


def _high_power(members: pa.Table, source: np.ndarray) -> tuple[pa.Array, pa.Array]:
    """For each source, the sensors that saw it, and the power of a strong day by each."""
    names, _, sensor = sensor_groups(members)
    days = Sightings.of(
        source.astype(np.int64) * len(names) + sensor, utc_seconds(members) // 86_400, members["frp"].to_numpy()
    )
    # Bounded by the median, so that a wildfire in a source's past does not pass for its own power.
    high = np.minimum(_power_quantile(days, 0.9), 3 * _power_quantile(days, 0.5))
    owner, sensor = np.divmod(days.places, len(names))
    bounds = np.r_[run_starts(owner), len(owner)]
    return lists(np.array(names)[sensor], bounds), lists(high, bounds)


def _power_quantile(sightings: Sightings, share: float) -> np.ndarray:
    ranked = sightings.power[np.lexsort((sightings.power, sightings.place))]  # NaN comes last
    known = np.add.reduceat(np.isfinite(ranked), sightings.bounds[:-1], dtype=int)
    return ranked[sightings.bounds[:-1] + np.round(share * np.maximum(known - 1, 0)).astype(int)]
