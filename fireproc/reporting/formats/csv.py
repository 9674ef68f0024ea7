"""CSV that Excel opens as UTF-8, and in which no text is taken for a formula."""

import codecs
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fireproc.reporting.formats.plain import times_as_text, without_shapes

# Where Excel splits at semicolons it ignores our quotes, so a cell may also begin inside a text.
_FORMULA_START = r"(^|[;\t\r\n])( *[-+=@＝＋－＠])"


def write(table: pa.Table, path: Path, name: str) -> None:
    table = without_shapes(table)
    columns = [
        pc.replace_substring_regex(column, _FORMULA_START, r"\1'\2") if pa.types.is_string(column.type) else column
        for column in table
    ]
    with path.open("wb") as file:
        file.write(codecs.BOM_UTF8)
        pyarrow.csv.write_csv(times_as_text(pa.table(columns, table.schema.names)), file)
