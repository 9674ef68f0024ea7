"""KML, coloured by label and timed. GDAL's KML driver has no styles, and its LIBKML one breaks on some text."""

from html import escape
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from fireproc.reporting.colours import COLOURS
from fireproc.reporting.formats.plain import BATCH_ROWS, times_as_text, without_shapes

_NAME_COLUMNS = ("label", "source_id", "event_id", "path")
_BALLOON_COLUMNS = ("time", "start", "end", "kind", "hotspots", "frp", "peak_frp", "score", "reason", "simulated")
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}
_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"


def write(table: pa.Table, path: Path, name: str) -> None:
    fields = "".join(
        f'<SimpleField name="{escape(field.name)}" type="{_type(field.type)}"/>'
        for field in without_shapes(table).schema
    )
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n<kml xmlns="http://www.opengis.net/kml/2.2"><Document>\n')
        file.writelines(_style(label, colour) for label, colour in COLOURS.items())
        file.write(f'<Schema name="row" id="row">{fields}</Schema>\n<Folder><name>{escape(name)}</name>\n')
        for first in range(0, len(table), BATCH_ROWS):
            file.writelines(_placemarks(times_as_text(table.slice(first, BATCH_ROWS))).to_pylist())
        file.write("</Folder></Document></kml>\n")


def _type(kind: pa.DataType) -> str:
    numbers = "double" if pa.types.is_floating(kind) else "int" if pa.types.is_integer(kind) else None
    return numbers or ("bool" if pa.types.is_boolean(kind) else "string")


def _style(label: str, colour: str) -> str:
    bgr = bytes.fromhex(colour[1:])[::-1].hex()
    return (
        f'<Style id="{label}"><IconStyle><color>ff{bgr}</color></IconStyle>'
        f"<LineStyle><color>ff{bgr}</color></LineStyle><PolyStyle><color>66{bgr}</color></PolyStyle>"
        "<BalloonStyle><text>$[description]</text></BalloonStyle></Style>\n"
    )


def _placemarks(table: pa.Table) -> pa.ChunkedArray:
    texts = {name: _escaped(table[name]) for name in without_shapes(table).column_names}

    def within(name: str | None, before: str, after: str) -> pa.ChunkedArray | str:
        return _join(before, texts[name], after, null_handling="emit_null") if name in texts else ""

    # A balloon is HTML inside XML, so its text is escaped twice.
    balloon = _join(
        *(within(name, f"<b>{name}</b> ", "<br/>") for name in _BALLOON_COLUMNS), pa.nulls(len(table), "str")
    )
    style = next((texts[name] for name in ("label", "kind") if name in texts), "fire")
    span = _join(within("start", "<TimeSpan><begin>", "</begin>"), within("end", "<end>", "</end></TimeSpan>"))
    return _join(
        "<Placemark>",
        within(next((name for name in _NAME_COLUMNS if name in texts), None), "<name>", "</name>"),
        *("<description>", _escaped(balloon), "</description>"),
        within("time", "<TimeStamp><when>", "</when></TimeStamp>"),
        span,
        *("<styleUrl>#", style, '</styleUrl><ExtendedData><SchemaData schemaUrl="#row">'),
        *(within(name, f'<SimpleData name="{escape(name)}">', "</SimpleData>") for name in texts),
        "</SchemaData></ExtendedData>",
        _shapes(shapely.from_wkb(table["geometry"].to_numpy())),
        "</Placemark>\n",
    )


def _join(*pieces: pa.ChunkedArray | str, null_handling: str = "replace") -> pa.ChunkedArray:
    return pc.binary_join_element_wise(*pieces, "", null_handling=null_handling)


def _escaped(values: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_string(values.type):
        return values.cast(pa.string())
    for character, entity in _ESCAPES.items():
        values = pc.replace_substring(values, character, entity)
    return pc.replace_substring_regex(values, _NOT_IN_XML, "\ufffd")


def _shapes(shapes: np.ndarray) -> pa.Array:
    if shapely.area(shapes)[~shapely.is_missing(shapes)].any():
        return pa.array(map(_polygons, shapely.orient_polygons(shapes)), pa.string())
    x, y = (pa.array(axis(shapes), from_pandas=True).cast(pa.string()) for axis in (shapely.get_x, shapely.get_y))
    return _join("<Point><coordinates>", x, ",", y, "</coordinates></Point>", null_handling="emit_null")


def _polygons(shape: shapely.Geometry) -> str:
    def boundary(side: str, ring: shapely.LinearRing) -> str:
        places = " ".join(f"{x},{y}" for x, y in shapely.get_coordinates(ring).tolist())
        return f"<{side}BoundaryIs><LinearRing><coordinates>{places}</coordinates></LinearRing></{side}BoundaryIs>"

    def polygon(part: shapely.Polygon) -> str:
        holes = "".join(boundary("inner", hole) for hole in part.interiors)
        return f"<Polygon>{boundary('outer', part.exterior)}{holes}</Polygon>"

    return f"<MultiGeometry>{''.join(map(polygon, shapely.get_parts(shape)))}</MultiGeometry>"
