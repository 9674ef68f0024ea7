"""An Excel workbook with typed cells. What one sheet or one cell cannot hold goes on in the next."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.worksheet import Worksheet

from fireproc.reporting.formats.plain import BATCH_ROWS, without_shapes

SHEET_ROWS = 1_048_575
"""Below the headings."""
CELL_CHARACTERS = 16_000
"""Excel holds 32,767, but counts a rare character twice."""

_DAY_MICROSECONDS = 86_400e6
_EXCEL_DAY_OF_1970 = 25_569
_TIME_FORMAT, _DATE_FORMAT = "yyyy-mm-dd hh:mm:ss", "yyyy-mm-dd"


def write(table: pa.Table, path: Path, name: str) -> None:
    table = without_shapes(table)
    columns = [column for field in table.schema for column in _columns(field.name, table[field.name])]
    headings, arrays, number_formats = zip(*columns, strict=True)
    table = pa.table(list(arrays), list(headings))
    try:
        with xlsxwriter.Workbook(path, {"constant_memory": True, "use_zip64": True}) as workbook:
            styles = [text and workbook.add_format({"num_format": text}) for text in number_formats]
            bold = workbook.add_format({"bold": True})
            for number, first in enumerate(range(0, max(len(table), 1), SHEET_ROWS), 1):
                sheet = workbook.add_worksheet(name if number == 1 else f"{name} {number}")
                for place, (heading, style) in enumerate(zip(headings, styles, strict=True)):
                    wide = style or pa.types.is_string(arrays[place].type)
                    sheet.set_column(place, place, max(len(heading) + 4, 20 if wide else 10), style)
                    sheet.write_string(0, place, heading, bold)
                _fill(sheet, table.slice(first, SHEET_ROWS))
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError


def _columns(heading: str, values: pa.ChunkedArray) -> Iterator[tuple[str, pa.ChunkedArray, str | None]]:
    """The heading, values and number format of each column that these values need."""
    if pa.types.is_timestamp(values.type):
        # A cell has no zone, so the heading names it.
        zone = f" ({'UTC' * values.type.tz.startswith(('+', '-'))}{values.type.tz})" if values.type.tz else ""
        yield heading + zone, _excel_days(pc.local_timestamp(values)), _TIME_FORMAT
    elif pa.types.is_date(values.type):
        yield heading, _excel_days(values.cast(pa.timestamp("us"))), _DATE_FORMAT
    elif pa.types.is_string(values.type):
        longest = pc.max(pc.utf8_length(values)).as_py() or 1
        for number, start in enumerate(range(0, longest, CELL_CHARACTERS), 1):
            piece = pc.utf8_slice_codeunits(values, start, start + CELL_CHARACTERS)
            yield heading if number == 1 else f"{heading} ({number})", piece, None
    else:
        yield heading, values, None


def _excel_days(times: pa.ChunkedArray) -> pa.ChunkedArray:
    microseconds = times.cast(pa.int64()).cast(pa.float64(), safe=False)
    return pc.add(pc.divide(microseconds, _DAY_MICROSECONDS), _EXCEL_DAY_OF_1970)


def _fill(sheet: Worksheet, table: pa.Table) -> None:
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), table.num_columns - 1)
    typed: dict[pa.DataType, Callable[..., Any]] = {
        pa.string(): partial(_write_text, sheet),
        pa.bool_(): sheet.write_boolean,
    }
    writers = [typed.get(kind, sheet.write_number) for kind in table.schema.types]
    for first in range(0, len(table), BATCH_ROWS):
        rows = zip(*(column.to_pylist() for column in table.slice(first, BATCH_ROWS)), strict=True)
        for row, cells in enumerate(rows, first + 1):
            for place, cell in enumerate(cells):
                if cell is not None:
                    writers[place](row, place, cell)


def _write_text(sheet: Worksheet, row: int, column: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy this into the file as XML
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    elif text:
        sheet.write_string(row, column, text)
