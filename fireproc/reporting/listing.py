"""A table that the reader can sort, filter and page through."""

from datetime import UTC, tzinfo
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

MOST_ROWS = 50_000
"""Of a listing that could be of any length. Its section says when rows are left out."""


class Column(NamedTuple):
    name: str
    heading: str
    decimals: int = 0


def listing(table: pa.Table, *columns: Column, zone: tzinfo = UTC) -> dict[str, Any]:
    """A listing panel's content, with times in the `zone`."""
    return {"columns": [column._asdict() | _cells(table[column.name], column.decimals, zone) for column in columns]}


def time_span(times: pa.ChunkedArray, zone: tzinfo = UTC) -> str:
    """Words to follow a noun; none if there are no times."""
    first, last = (one.as_py() for one in pc.min_max(times).values())
    if first is None:
        return ""
    return f" from {first.astimezone(zone):%Y-%m-%d %H:%M} to {last.astimezone(zone):%Y-%m-%d %H:%M} ({zone})"


def _cells(values: pa.ChunkedArray, decimals: int, zone: tzinfo) -> dict[str, Any]:
    if pa.types.is_timestamp(values.type):
        local = pc.local_timestamp(values.cast(pa.timestamp("us", zone)))
        values = pc.utf8_slice_codeunits(local.cast(pa.string()), 0, len("2023-08-15 04:30"))
    elif pa.types.is_floating(values.type):
        values = pc.round(values.cast(pa.float64()), decimals)
    return {"numeric": not pa.types.is_string(values.type), "values": values.to_pylist()}
