"""Arrow tables as Parquet and GeoParquet 1.1 files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from fireproc.errors import UnreadableFileError
from fireproc.store.files import local_copy, redact, writing
from fireproc.store.provenance import check_provenance, provenance

if TYPE_CHECKING:
    import geopandas

UTC_TIME = pa.timestamp("us", tz="UTC")

_CORNERS = ["xmin", "ymin", "xmax", "ymax"]
_WKB_BOX = np.dtype(
    [("little_endian", "u1"), ("type", "<u4"), ("rings", "<u4"), ("points", "<u4"), ("ring", "<f8", 10)]
)
_WKB_POINT = np.dtype([("little_endian", "u1"), ("type", "<u4"), ("x", "<f8"), ("y", "<f8")])


def with_points(table: pa.Table) -> pa.Table:
    """The table with a point geometry from its `longitude` and `latitude`; null where they are."""
    x, y = (table[name].to_numpy() for name in ("longitude", "latitude"))
    # Ten times faster than making a shapely point for each row.
    points = np.empty(len(table), _WKB_POINT)
    points["little_endian"], points["type"], points["x"], points["y"] = 1, 1, x, y
    wkb = pa.array(points.view(f"V{_WKB_POINT.itemsize}"), pa.binary(_WKB_POINT.itemsize), mask=np.isnan(x + y))
    return with_wkb(table, wkb.cast(pa.binary()), [x, y, x, y])


def with_geometry(table: pa.Table, geometries: np.ndarray) -> pa.Table:
    """The table with one shapely geometry, in degrees, for each row."""
    wkb = pa.array(shapely.to_wkb(geometries), pa.binary())
    return with_wkb(table, wkb, list(shapely.bounds(geometries).reshape(-1, 4).T))


def box_wkb(west: np.ndarray, south: np.ndarray, east: np.ndarray, north: np.ndarray) -> pa.Array:
    """Rectangles, many times faster than through a shapely polygon for each."""
    boxes = np.empty(len(west), _WKB_BOX)
    boxes["little_endian"], boxes["type"], boxes["rings"], boxes["points"] = 1, 3, 1, 5
    boxes["ring"] = np.c_[east, south, east, north, west, north, west, south, east, south]
    return pa.array(boxes.view(f"V{_WKB_BOX.itemsize}"), pa.binary(_WKB_BOX.itemsize)).cast(pa.binary())


def with_wkb(table: pa.Table, wkb: pa.Array, corners: list[np.ndarray]) -> pa.Table:
    import pyproj

    bbox = pa.StructArray.from_arrays([pa.array(corner) for corner in corners], _CORNERS, mask=wkb.is_null())
    column = {
        "encoding": "WKB",
        "geometry_types": [],
        "crs": pyproj.CRS("EPSG:4326").to_json_dict(),
        "covering": {"bbox": {corner: ["bbox", corner] for corner in _CORNERS}},
    }
    geo = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}}
    table = without_geometry(table).append_column("geometry", wkb).append_column("bbox", bbox)
    return table.replace_schema_metadata({b"geo": json.dumps(geo)})


def without_geometry(table: pa.Table) -> pa.Table:
    return table.drop_columns({"geometry", "bbox"} & set(table.column_names)).replace_schema_metadata()


def write_table(
    table: pa.Table | Iterator[pa.Table], url: str, kind: str, parameters: Any = None, **facts: Any
) -> None:
    """Write all of the table or nothing. One from `with_points` or `with_geometry` becomes GeoParquet.

    A table too large to hold may come as an iterator of one or more pieces.
    """
    with writing(url) as scratch:
        _write(iter([table]) if isinstance(table, pa.Table) else table, scratch, provenance(kind, parameters, **facts))


def encode_table(table: pa.Table, kind: str, parameters: Any = None, **facts: Any) -> bytes:
    """The bytes that `write_table` would write."""
    sink = pa.BufferOutputStream()
    _write(iter([table]), sink, provenance(kind, parameters, **facts))
    return sink.getvalue().to_pybytes()


def _write(pieces: Iterator[pa.Table], sink: Any, record: bytes) -> None:
    first = next(pieces)
    schema = first.schema.with_metadata({**(first.schema.metadata or {}), b"fireproc": record})
    text = [field.name for field in schema if pa.types.is_string(field.type)]
    with pq.ParquetWriter(sink, schema, compression="zstd", use_dictionary=text, write_page_checksum=True) as writer:
        for piece in chain([first], pieces):
            writer.write_table(piece)


def read_table(url: str, kind: str | None = None, columns: list[str] | None = None) -> tuple[pa.Table, dict[str, Any]]:
    """A Parquet file's table and its provenance record. With `kind`, any other file is refused."""
    with open_table(url, kind) as (file, record):
        return file.read(columns), record


@contextmanager
def open_table(url: str, kind: str | None = None) -> Iterator[tuple[pq.ParquetFile, dict[str, Any]]]:
    """As `read_table`, for reading piece by piece."""
    try:
        with local_copy(url) as path, pq.ParquetFile(path, page_checksum_verification=True) as file:
            yield file, check_provenance((file.schema_arrow.metadata or {}).get(b"fireproc"), url, kind)
    except FileNotFoundError:
        raise UnreadableFileError(f"{redact(url)} does not exist") from None
    except (pa.ArrowException, OSError) as error:
        raise UnreadableFileError(f"{redact(url)} is not a readable Parquet file: {error}") from error


def sound_record(url: str, columns: list[str]) -> dict[str, Any]:
    """The record of a file that fireproc wrote, once those of its columns have been seen to decode."""
    with open_table(url) as (file, record):
        for group in range(file.num_row_groups if record else 0):
            file.read_row_group(group, columns)
        return record


def to_geodataframe(table: pa.Table) -> "geopandas.GeoDataFrame":
    import geopandas

    geometry = shapely.from_wkb(table["geometry"].to_numpy())
    return geopandas.GeoDataFrame(without_geometry(table).to_pandas(), geometry=geometry, crs="EPSG:4326")
