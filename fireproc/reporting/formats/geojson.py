"""GeoJSON. GDAL's writer is several times slower, and reads text that looks like JSON as JSON."""

from pathlib import Path

import msgspec
import pyarrow as pa
import shapely

from fireproc.reporting.formats.plain import BATCH_ROWS, times_as_text, without_shapes


def write(table: pa.Table, path: Path, name: str) -> None:
    encode = msgspec.json.encode
    row = msgspec.defstruct("Row", without_shapes(table).column_names, gc=False)
    with path.open("wb") as file:
        file.write(b'{"type":"FeatureCollection","name":%b,"features":[\n' % encode(name))
        for first in range(0, len(table), BATCH_ROWS):
            batch = times_as_text(table.slice(first, BATCH_ROWS))
            shapes = shapely.to_geojson(shapely.orient_polygons(shapely.from_wkb(batch["geometry"].to_numpy())))
            rows = map(row, *(column.to_pylist() for column in without_shapes(batch)))
            features = (
                b'{"type":"Feature","geometry":%b,"properties":%b}' % ((shape or "null").encode(), encode(properties))
                for shape, properties in zip(shapes, rows, strict=True)
            )
            file.write(b",\n" * bool(first) + b",\n".join(features))
        file.write(b"\n]}\n")
