"""Opening a user's file, whatever its format, as columns of text with their line numbers."""

import csv
import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import shapely

from fireproc.errors import UnreadableFileError

TEXT = (".csv", ".txt", ".tsv")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
VECTORS = (".gpkg", ".shp", ".geojson")
COMPRESSED = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
MAX_TEXT_BYTES = 8 * 2**30
HEADER_LINES = 100
SEPARATORS = ",;\t|， "
ENCODINGS = ["utf_8", "utf_16", "utf_32", "gb18030", "cp1252"]


class Layout(Protocol):
    """Which columns a reader wants, and how it knows its header."""

    @property
    def encoding(self) -> str | None: ...

    def roles(self, headings: Sequence[str]) -> dict[str, int]:
        """The column number of each wanted column."""

    def is_header(self, cells: Sequence[str]) -> bool: ...

    def no_header(self, first_line: str) -> UnreadableFileError: ...


@dataclass(frozen=True)
class Sheet:
    name: str
    """The worksheet, layer or archive member; empty if the file holds only this."""
    headings: dict[str, str]
    columns: dict[str, pa.ChunkedArray]
    """Like `headings`, by role."""
    lines: np.ndarray
    """The line, row or feature number of each row."""
    title: str = ""
    """What stands above the header."""
    faults: Sequence[tuple[int, str, str]] = ()
    """Lines that are not rows: number, reason and text."""
    shapes: np.ndarray | None = None
    """A GIS layer's geometries, in degrees."""


def is_table_name(name: str) -> bool:
    name = name.lower()
    suffixes = (*TEXT, *WORKBOOKS, *VECTORS, *COMPRESSED, ".zip", ".parquet")
    is_firms_json = name.startswith("fire_") and name.endswith(".json")
    return (name.endswith(suffixes) or is_firms_json) and not name.startswith("readme")


def open_sheets(path: Path, layout: Layout) -> list[Sheet]:
    """Each table in the file. Raises `UnreadableFileError` with the cause if there is none."""
    suffix = path.suffix.lower()
    try:
        if suffix in (*VECTORS, ".json"):
            sheets = _layers(str(path), layout)
        elif suffix == ".parquet":
            sheets = [_from_arrow("", pq.read_table(path), layout)]
        elif suffix == ".zip":
            sheets = _members(path, layout)
        else:
            with pa.input_stream(path, COMPRESSED.get(suffix)) as stream:
                sheets = _from_bytes("", suffix, _read_limited(stream), layout)
    except (OSError, EOFError, RuntimeError, csv.Error, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        raise UnreadableFileError(" ".join(str(error).split())) from error
    return [_without_filler(sheet) for sheet in sheets]


def _without_filler(sheet: Sheet) -> Sheet:
    """Without empty rows, and the repeated headers of files that were joined end to end."""
    role, heading = next(iter(sheet.headings.items()))
    first = pc.utf8_trim_whitespace(sheet.columns[role])
    filler = pc.equal(first, "")
    if pc.any(filler).as_py():
        for column in sheet.columns.values():
            filler = pc.and_(filler, pc.equal(pc.utf8_trim_whitespace(column), ""))
    filler = pc.or_(filler, pc.equal(pc.utf8_ltrim(first, "\ufeff"), heading.strip()))
    if not pc.any(filler).as_py():
        return sheet
    kept = pc.invert(filler)
    columns = {role: column.filter(kept) for role, column in sheet.columns.items()}
    return replace(sheet, columns=columns, lines=sheet.lines[kept.to_numpy()])


def _read_limited(stream: Any) -> bytearray:
    content = bytearray()
    while block := stream.read(2**22):
        content += block
        if len(content) > MAX_TEXT_BYTES:
            raise UnreadableFileError(f"it holds over {MAX_TEXT_BYTES // 2**30} GiB: split it, for instance by year")
    return content


def _members(path: Path, layout: Layout) -> list[Sheet]:
    sheets = []
    with zipfile.ZipFile(path) as archive:
        for member in map(Path, sorted(archive.namelist())):
            if member.name.startswith(".") or not is_table_name(member.name):
                continue
            if (suffix := member.suffix.lower()) in (*VECTORS, ".json"):
                sheets += _layers(f"/vsizip/{path}/{member}", layout)
            else:
                with archive.open(member.as_posix()) as stream:
                    sheets += _from_bytes(member.name, suffix, _read_limited(stream), layout)
    if not sheets:
        raise UnreadableFileError("the archive holds no table")
    return sheets


def _from_bytes(name: str, suffix: str, content: bytearray, layout: Layout) -> list[Sheet]:
    if not content:
        raise UnreadableFileError("the file is empty")
    if suffix in WORKBOOKS or content.startswith(b"PK\x03\x04"):
        return _worksheets(content, layout)
    return [_from_text(name, content if content.isascii() else _as_utf8(content, layout.encoding), layout)]


def _as_utf8(content: bytearray, encoding: str | None) -> bytes:
    from charset_normalizer import from_bytes

    # Valid UTF-8 is hardly ever anything else, however odd its text looks.
    readings = [match.encoding for match in from_bytes(content, cp_isolation=ENCODINGS, threshold=1)]
    encoding = encoding or min(readings, key=lambda name: name != "utf_8", default="utf_8")
    try:
        return content.decode(encoding).removeprefix("\ufeff").encode()
    except UnicodeError:
        raise UnreadableFileError(f"it is not text in {encoding}: name its encoding with --encoding") from None


def _from_text(name: str, content: bytes | bytearray, layout: Layout) -> Sheet:
    top = content[: 2**18].splitlines(keepends=True)[:HEADER_LINES]
    texts = [line.decode(errors="replace").strip("\r\n") for line in top]
    splits = (
        (number, separator, next(csv.reader([text[:10_000]], delimiter=separator, skipinitialspace=True), []))
        for number, text in enumerate(texts)
        for separator in SEPARATORS
        if separator in text
    )
    header = next((split for split in splits if layout.is_header(split[2])), None)
    if header is None:
        raise layout.no_header(next(filter(None, texts), ""))
    number, separator, headings = header
    roles, title = layout.roles(headings), " ".join(texts[:number])
    start = sum(map(len, top[: number + 1]))
    if (table := _read_regular(content, start, separator, len(headings), roles.values())) is not None:
        columns = {role: table[str(column)] for role, column in roles.items()}
        lines = np.arange(number + 2, number + 2 + len(table))
        return Sheet(name, {role: headings[column] for role, column in roles.items()}, columns, lines, title)

    text = io.TextIOWrapper(io.BytesIO(content[start:]), encoding="utf-8", newline="")
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    faults: list[tuple[int, str, str]] = []

    def rows() -> Iterator[tuple[int, list[str]]]:
        line = number + 2
        for cells in reader:
            following = number + 2 + reader.line_num
            if following > line + 1 and any(cell.count(separator) >= len(headings) - 1 > 0 for cell in cells):
                raise UnreadableFileError(f"a quotation mark on line {line} is not closed, and swallows other rows")
            if any(cell.strip() for cell in cells[len(headings) :]):
                faults.append((line, f"{len(cells)} fields under {len(headings)} headings", separator.join(cells)))
            elif 0 < len(cells) < len(headings) and not content.endswith((b"\n", b"\r")) and line == last_line:
                faults.append((line, "the file ends in the middle of this row", separator.join(cells)))
            else:
                yield line, cells
            line = following

    last_line = content.count(b"\n") + 1
    return _from_rows(name, headings, rows(), layout, title, faults)


def _read_regular(
    content: bytes | bytearray, start: int, separator: str, width: int, wanted: Iterable[int]
) -> pa.Table | None:
    """The wanted columns by Arrow's fast reader, if every line is one whole row."""
    if separator in "， ":
        return None
    names = list(map(str, wanted))
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(content).slice(start),
            pyarrow.csv.ReadOptions(column_names=list(map(str, range(width))), block_size=2**24),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(include_columns=names, column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    return table if len(table) == content.count(b"\n", start) + (not content.endswith(b"\n")) else None


def _worksheets(content: bytearray, layout: Layout) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    sheets, first = [], ""
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name in workbook.sheet_names:
            # OpenDocument's merged cells are not reported.
            merges = b"opendocument" not in content[:200]
            worksheet = workbook.get_sheet_by_name(name, load_merged_cells=merges)
            cells = worksheet.to_python(skip_empty_area=False)
            for (top, left), (bottom, _) in worksheet.merged_cell_ranges if merges else ():
                for below in cells[top + 1 : bottom + 1]:  # a date that is written once for several rows
                    below[left : left + 1] = cells[top][left : left + 1]
            rows = enumerate(([_cell_text(cell) for cell in row] for row in cells), 1)
            title = ""
            for _, row in islice(rows, HEADER_LINES):
                if layout.is_header(row):
                    sheets.append(_from_rows(name, row, rows, layout, title, []))
                    break
                first, title = first or ",".join(filter(None, row)), " ".join([title, *row])
    except CalamineError as error:
        raise UnreadableFileError(f"it is not a readable workbook: {error}") from error
    if not sheets:
        raise layout.no_header(first)
    return sheets


def _cell_text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _from_rows(
    name: str,
    headings: list[str],
    rows: Iterator[tuple[int, list[str]]],
    layout: Layout,
    title: str,
    faults: Sequence[tuple[int, str, str]],
) -> Sheet:
    roles = layout.roles(headings)
    chunks: dict[str, list[pa.Array]] = {role: [] for role in roles}
    lines = []
    while block := list(islice(rows, 50_000)):
        lines.append([line for line, _ in block])
        for role, column in roles.items():
            chunks[role].append(pa.array([cells[column] if column < len(cells) else "" for _, cells in block]))
    columns = {role: pa.chunked_array(chunks[role], pa.string()) for role in roles}
    named = {role: headings[column] for role, column in roles.items()}
    return Sheet(name, named, columns, np.fromiter(chain.from_iterable(lines), int), title, faults)


def _layers(path: str, layout: Layout) -> list[Sheet]:
    import pyogrio

    sheets, first = [], ""
    for layer, _ in pyogrio.list_layers(path):
        about, table = pyogrio.read_arrow(path, layer=layer, encoding=layout.encoding, datetime_as_string=True)
        shapes = None
        if about["geometry_type"]:
            shapes = _in_degrees(table[about["geometry_name"] or "wkb_geometry"], about["crs"])
            # First, so that a shape's place wins over any attribute.
            x, y = shapely.bounds(shapely.centroid(shapes)).reshape(-1, 4).T[:2]
            table = table.add_column(0, "longitude", pa.array(x)).add_column(0, "latitude", pa.array(y))
        if layout.is_header(table.column_names):
            sheets.append(replace(_from_arrow(layer, table, layout), shapes=shapes))
        elif len(table):
            first = first or ",".join(table.column_names)
    if first and not sheets:
        raise layout.no_header(first)
    return sheets


def _in_degrees(wkb: pa.ChunkedArray, crs: str | None) -> np.ndarray:
    """Without a CRS the shapes are left as they are, and refused later if they are not degrees."""
    import pyproj

    shapes = shapely.from_wkb(wkb.to_numpy(), on_invalid="ignore")
    to_degrees = pyproj.Transformer.from_crs(crs or "EPSG:4326", "EPSG:4326", always_xy=True)
    return shapely.transform(shapes, to_degrees.transform, interleaved=False)


def _from_arrow(name: str, table: pa.Table, layout: Layout) -> Sheet:
    if not layout.is_header(table.column_names):
        raise layout.no_header(",".join(table.column_names))
    roles = layout.roles(table.column_names)
    columns = {role: table.column(column).cast(pa.string()).fill_null("") for role, column in roles.items()}
    headings = {role: table.column_names[column] for role, column in roles.items()}
    return Sheet(name, headings, columns, np.arange(1, len(table) + 1))
