"""`export`: a table for GIS, Google Earth or a spreadsheet."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC
from importlib import import_module
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from fireproc.errors import InputError, unknown_name
from fireproc.period import parse_zone
from fireproc.reporting.colours import COLOURS
from fireproc.reporting.formats.plain import plain_table
from fireproc.store.files import Location, Locations, exists, join, redact, resolve, writing
from fireproc.store.listing import as_urls
from fireproc.store.tables import read_table

Conditions: TypeAlias = Mapping[str, Any] | Sequence[str] | str

FORMATS = ("gpkg", "geojson", "kml", "csv", "xlsx")
MAIN_TABLES = ("screened.parquet", "sources.parquet", "hotspots.parquet", "segments.parquet")
"""A folder stands for the first of these that it holds."""

summary = logging.getLogger("fireproc.summary")


def export(table: Location, *, out: Locations = (), where: Conditions = (), timezone: str | None = None) -> list[str]:
    """Write a table of fireproc's to each file in `out`, whose suffix names its format, and return their paths.

    `table` is a Parquet file or an output folder. `where` keeps the rows with one of the given values in each given
    column: {"label": "fire"}, {"kind": ["fixed", "periodic"]} or "label=fire". Times are in `timezone`, or else UTC.

    >>> fireproc.export("registry", out="sources.gpkg")  # doctest: +SKIP
    """
    formats = {url: url.rpartition(".")[2].lower() for url in as_urls(out)}
    if not formats or not set(formats.values()) <= set(FORMATS):
        raise InputError(f"give --out with a file name that ends in {', '.join(f'.{name}' for name in FORMATS)}")
    zone = UTC if timezone is None else parse_zone(timezone)
    source = _find_table(resolve(table))
    rows, record = read_table(source)
    if not record:
        raise InputError(f"{redact(source)} is not a table that fireproc wrote")
    if "geometry" not in rows.column_names and {"geojson", "kml"} & set(formats.values()):
        raise InputError(f"{redact(source)} holds no places: export it to .csv, .xlsx or .gpkg")
    total = len(rows)
    for column, values in _by_column(where).items():
        rows = rows.filter(_has(rows, column, values))
    rows = plain_table(rows, zone)
    if simulated := record.get("simulated", False):
        rows = rows.append_column("simulated", pa.repeat(True, len(rows)))

    for url, name in formats.items():
        with writing(url) as scratch:
            import_module(f"fireproc.reporting.formats.{name}").write(rows, scratch, record["kind"])
        some = f"{len(rows):,} of the {total:,}" if where else f"the {total:,}"
        summary.info(f"Wrote {some} rows of {redact(source)}{' (SIMULATED data)' * simulated} to {redact(url)}")
    return list(formats)


def _find_table(url: str) -> str:
    if url.lower().endswith(".parquet"):
        return url
    if found := next(filter(exists, (join(url, name) for name in MAIN_TABLES)), None):
        return found
    raise InputError(f"{redact(url)} is not a .parquet file, or a folder with one of {', '.join(MAIN_TABLES)}")


def _by_column(where: Conditions) -> dict[str, list[str]]:
    if isinstance(where, Mapping):
        return {
            name: list(map(str, one if isinstance(one, list | tuple | set) else [one])) for name, one in where.items()
        }
    wanted = defaultdict(list)
    for condition in [where] if isinstance(where, str) else where:
        column, equals, value = condition.partition("=")
        if not equals:
            raise InputError(f"--where {condition} is not COLUMN=VALUE, such as label=fire")
        wanted[column.strip().lower()].append(value.strip())
    return wanted


def _has(rows: pa.Table, column: str, values: list[str]) -> pa.ChunkedArray:
    if column not in rows.column_names:
        raise unknown_name("column", column, rows.column_names)
    if column in ("label", "kind"):  # a slip here would pass for a day without fire
        values = [value.lower() for value in values]
        for value in set(values) - COLOURS.keys():
            raise unknown_name(column, value, COLOURS)
    try:
        return pc.is_in(rows[column], pa.array(values, pa.string()).cast(rows[column].type))
    except pa.ArrowException:
        raise InputError(f"--where cannot compare {column}, of type {rows[column].type}, with {values}") from None
