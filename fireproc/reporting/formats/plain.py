"""Columns of the few types that every format has."""

from datetime import tzinfo

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

BATCH_ROWS = 50_000


def plain_table(table: pa.Table, zone: tzinfo) -> pa.Table:
    """The table with its times in the zone, its floats as doubles, and its lists as JSON."""
    return pa.table({name: _plain(table[name].combine_chunks(), zone) for name in table.column_names if name != "bbox"})


def times_as_text(table: pa.Table) -> pa.Table:
    """The table with its times and dates in ISO 8601."""
    return pa.table(
        [_iso(column) if pa.types.is_temporal(column.type) else column for column in table], table.schema.names
    )


def without_shapes(table: pa.Table) -> pa.Table:
    return table.drop_columns({"geometry"} & set(table.column_names))


def _plain(values: pa.Array, zone: tzinfo) -> pa.Array:
    if pa.types.is_list(values.type):
        rows = pa.ListArray.from_arrays(values.offsets, _plain(values.values, zone), mask=values.is_null())
        return pa.array([None if row is None else msgspec.json.encode(row) for row in rows.to_pylist()], pa.string())
    if pa.types.is_floating(values.type):
        # By way of text, so that a float32's 3.8 does not become 3.799999952316284.
        doubles = values if pa.types.is_float64(values.type) else values.cast(pa.string()).cast(pa.float64())
        return pc.if_else(pc.is_finite(doubles), doubles, None)
    if pa.types.is_timestamp(values.type) and values.type.tz:
        return values.cast(pa.timestamp("us", zone))
    return values


def _iso(times: pa.ChunkedArray) -> pa.ChunkedArray:
    distinct = times.unique()  # far fewer than the rows, as a scene's hotspots share one
    texts = [time and time.isoformat().replace("+00:00", "Z") for time in distinct.to_pylist()]
    return pa.array(texts, pa.string()).take(pc.index_in(times, distinct))
