"""A GeoPackage of one layer."""

from datetime import UTC
from pathlib import Path

import pyarrow as pa
import pyogrio
import shapely

from fireproc.reporting.formats.plain import plain_table


def write(table: pa.Table, path: Path, name: str) -> None:
    table, place = plain_table(table, UTC), {}  # the standard allows no other zone
    if "geometry" in table.column_names:
        table, kind = _of_one_kind(table)
        place = {"geometry_name": "geometry", "geometry_type": kind, "crs": "EPSG:4326"}
    try:
        # Version 1.4, GDAL's default, makes older QGIS and ArcGIS warn.
        pyogrio.write_arrow(table, path, name, "GPKG", dataset_options={"VERSION": "1.2"}, **place)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise OSError(str(error)) from error


def _of_one_kind(table: pa.Table) -> tuple[pa.Table, str]:
    """ArcGIS opens no layer of mixed shapes, and footprints may have one part or several."""
    first = shapely.from_wkb(table["geometry"].drop_null()[:1].to_pylist())
    if not shapely.area(first).any():
        return table, "Point"
    parts, rows = shapely.get_parts(shapely.from_wkb(table["geometry"].to_numpy()), return_index=True)
    wkb = pa.array(shapely.to_wkb(shapely.multipolygons(parts, indices=rows)), pa.binary())
    return table.set_column(table.column_names.index("geometry"), "geometry", wkb), "MultiPolygon"
