"""The hotspot table: one schema, whether the rows come from our detector or from another product."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from fireproc.store.tables import UTC_TIME

SCHEMA = pa.schema(
    [
        ("time", UTC_TIME),
        ("latitude", pa.float64()),
        ("longitude", pa.float64()),
        ("bt07", pa.float32()),  # K, near 3.9 µm
        ("bt14", pa.float32()),  # K, near 11 µm
        ("frp", pa.float32()),  # MW
        ("confidence", pa.float32()),  # 0-100
        ("platform", pa.string()),
        ("sensor", pa.string()),  # ahi, abi, modis, viirs
        ("pixel_km", pa.float32()),  # side of a square with the pixel's area on the ground
        ("daytime", pa.bool_()),
        ("background_bt07", pa.float32()),  # K; this and the rest only from our detector
        ("background_bt07_spread", pa.float32()),
        ("background_difference", pa.float32()),  # K, of bt07 - bt14
        ("background_difference_spread", pa.float32()),
        ("background_pixels", pa.int16()),
    ]
)
ROW_ORDER = [(name, "ascending") for name in ("time", "latitude", "longitude", "platform")]


def hotspot_table(columns: Mapping[str, Any]) -> pa.Table:
    """A table in `SCHEMA` from equally long arrays. Absent columns and NaN become null."""
    rows = len(columns.get("time", ()))
    arrays = [
        pa.array(columns[field.name], field.type, from_pandas=True)
        if field.name in columns
        else pa.nulls(rows, field.type)
        for field in SCHEMA
    ]
    return pa.Table.from_arrays(arrays, schema=SCHEMA)
