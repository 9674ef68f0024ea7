"""Labels from a table: pixels with their band values, or points to look up in the images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from fireproc.errors import InputError, UnreadableFileError
from fireproc.hotspots.headings import TableOptions
from fireproc.hotspots.numbers import distinct, has_decimal_comma, to_degrees, to_numbers
from fireproc.hotspots.sheets import COMPRESSED, TEXT, WORKBOOKS, Sheet, open_sheets
from fireproc.landcover.classes import plain
from fireproc.landcover.grids import DEGREES
from fireproc.landcover.images import BANDS, layer_name
from fireproc.landcover.labels import LabelOptions, Labels, make_labels
from fireproc.store.files import local_copy, redact
from fireproc.store.tables import read_table

_EMPTY = ("", "na", "n/a", "#n/a", "nan", "null", "none")


@dataclass(frozen=True)
class PixelLayout:
    """How `open_sheets` knows the header and the columns to keep."""

    required: Sequence[str]
    encoding: str | None = None

    def is_header(self, headings: Sequence[str]) -> bool:
        return set(map(plain, self.required)) <= set(map(plain, headings))

    def roles(self, headings: Sequence[str]) -> dict[str, int]:
        names, places = list(map(plain, headings)), TableOptions().roles(headings)
        return {
            **{role: places[role] for role in ("latitude", "longitude") if role in places},
            **{band: index for index, heading in enumerate(headings) if (band := layer_name(heading))},
            **{plain(heading): names.index(plain(heading)) for heading in self.required},
        }

    def no_header(self, first: str) -> UnreadableFileError:
        return UnreadableFileError(f"no header has {' and '.join(map(repr, self.required))}: it begins {first[:200]!r}")


def is_table(url: str) -> bool:
    name = redact(url).lower()
    if name.endswith(".parquet"):
        return b"geo" not in (read_table(url)[0].schema.metadata or {})
    return name.endswith((*TEXT, *WORKBOOKS, *COMPRESSED))


def read_rows(url: str, options: LabelOptions) -> Labels:
    name = redact(url)
    sheet = _open(url, options)

    def column(heading: str) -> Sequence[str]:
        values, which = distinct(sheet.columns[plain(heading)])
        return np.array(values)[which].tolist()

    shapes = np.full(len(sheet.lines), None)
    if {"latitude", "longitude"} <= sheet.columns.keys():
        x, y = to_degrees(sheet.columns["longitude"], "EW"), to_degrees(sheet.columns["latitude"], "NS")
        placed = np.isfinite(x + y)
        shapes[placed] = shapely.points(x[placed], y[placed])
    bands = [band for band in BANDS if band in sheet.columns]
    if not bands and shapely.is_missing(shapes).all():
        raise InputError(f"{name} has neither band columns (B02, B03, ...) nor latitude and longitude")
    labels = make_labels(name, sheet.lines, column, shapes, DEGREES, options)
    return replace(labels, bands={band: _numbers(sheet, band, name) for band in bands})


def _open(url: str, options: LabelOptions) -> Sheet:
    try:
        with local_copy(url) as path:
            sheet, *others = open_sheets(path, PixelLayout(options.columns))
    except UnreadableFileError as error:
        raise InputError(f"cannot read the labels {redact(url)}: {error}") from error
    if others:
        raise InputError(f"{redact(url)} has labels in {sheet.name!r} and {others[0].name!r}: put them in one table")
    if sheet.faults:
        raise InputError("line {1} of {0}: {2}".format(redact(url), *sheet.faults[0]))
    if not len(sheet.lines):
        raise InputError(f"{redact(url)} has no rows")
    return sheet


def _numbers(sheet: Sheet, band: str, name: str) -> np.ndarray:
    column = sheet.columns[band]
    values = to_numbers(column, has_decimal_comma(column))
    empty = pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(column)), pa.array(_EMPTY)).to_numpy()
    if len(wrong := np.flatnonzero(np.isnan(values) & ~empty)):
        text = column[int(wrong[0])].as_py()
        raise InputError(f"line {sheet.lines[wrong[0]]} of {name}: {text!r} under {band} is not a number")
    return values
