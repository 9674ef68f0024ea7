"""Other people's tables as hotspots: FIRMS, JAXA's wildfire product, GIS layers and plain sheets."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fireproc.errors import UnreadableFileError
from fireproc.grid import wrap_longitude
from fireproc.hotspots.headings import NO_COLUMN, TableOptions, key
from fireproc.hotspots.numbers import distinct, has_decimal_comma, to_degrees, to_numbers
from fireproc.hotspots.sheets import Sheet, open_sheets
from fireproc.hotspots.table import SCHEMA, hotspot_table
from fireproc.hotspots.times import read_times
from fireproc.store.files import local_copy, redact
from fireproc.store.tables import encode_table, read_table

REJECTED = pa.schema(
    [
        ("file", pa.string()),
        ("line", pa.int64()),  # null where the whole file is unreadable
        ("reason", pa.string()),
        ("text", pa.string()),
    ]
)
PART_KIND = "table part"

PLATFORMS = {"t": "Terra", "terra": "Terra", "a": "Aqua", "aqua": "Aqua", "n": "Suomi NPP", "npp": "Suomi NPP"}
PLATFORMS |= {"snpp": "Suomi NPP", "1": "NOAA-20", "n20": "NOAA-20", "j1": "NOAA-20", "2": "NOAA-21", "n21": "NOAA-21"}
SENSOR_WORDS = {"viirs": "viirs|npp|noaa2", "modis": "modis|terra|aqua", "ahi": "ahi|himawari|葵花|^h0?[89]$"}
SENSOR_WORDS |= {"abi": "abi|goes"}
SENSOR_HEADINGS = {"brightti4": "viirs", "brightt31": "modis", "areakm2": "ahi", "avefrp": "ahi"}
CONFIDENCE_WORDS = {"l": 15.0, "low": 15.0, "n": 55.0, "nominal": 55.0, "h": 90.0, "high": 90.0}
DAYTIME_WORDS = {"d": True, "day": True, "true": True, "n": False, "night": False, "false": False}


class Reading(NamedTuple):
    hotspots: pa.Table
    rejected: pa.Table


@dataclass(frozen=True)
class TableReading:
    """The batch work of reading files. A part holds their hotspots, then their rejected rows."""

    options: TableOptions

    def process(self, items: Sequence[str]) -> Iterator[Reading]:
        for url in items:
            try:
                yield read_hotspots(url, self.options)
            except UnreadableFileError as error:
                yield self.failed(url, str(error))

    def failed(self, item: str, reason: str) -> Reading:
        return Reading(SCHEMA.empty_table(), pa.Table.from_pylist([{"file": redact(item), "reason": reason}], REJECTED))

    def encode(self, results: Iterator[Reading]) -> bytes:
        return encode_table(pa.concat_tables(join_readings(list(results)), promote_options="default"), PART_KIND)


def read_part(url: str, columns: list[str]) -> Reading:
    table, _ = read_table(url, PART_KIND, columns + REJECTED.names)
    good = table["reason"].null_count
    return Reading(table.select(columns)[:good], table.select(REJECTED.names)[good:])


def join_readings(readings: Sequence[Reading]) -> Reading:
    return Reading(
        pa.concat_tables([SCHEMA.empty_table(), *(reading.hotspots for reading in readings)]),
        pa.concat_tables([REJECTED.empty_table(), *(reading.rejected for reading in readings)]),
    )


def read_hotspots(url: str, options: TableOptions) -> Reading:
    """One file's hotspots and bad rows. Raises `UnreadableFileError` if it is damaged or ambiguous."""
    try:
        with local_copy(url) as path:
            sheets = open_sheets(path, options)
    except FileNotFoundError:
        raise UnreadableFileError("it does not exist") from None
    reading = join_readings([_read_sheet(sheet, redact(url), options) for sheet in sheets])
    if len(reading.rejected) and not len(reading.hotspots):
        raise UnreadableFileError(
            "no row is usable (line {line}: {reason}: {text})".format(**reading.rejected[:1].to_pylist()[0])
        )
    return reading


def _read_sheet(sheet: Sheet, file: str, options: TableOptions) -> Reading:
    for role, heading in options.columns:
        if heading.lower() != NO_COLUMN and role not in sheet.columns:
            raise UnreadableFileError(f"it has no column {heading!r}, which --column names")
    latitude, longitude = to_degrees(sheet.columns["latitude"], "NS"), to_degrees(sheet.columns["longitude"], "EW")
    bad_place = ~((np.abs(latitude) <= 90) & (longitude >= -180) & (longitude <= 360))
    swapped = (np.abs(latitude) > 90) & (np.abs(latitude) <= 360) & (np.abs(longitude) <= 90)
    # In a table of the whole world, many swapped rows still look valid. One slip of the hand is only a bad row.
    if swapped.sum() > max(1, len(swapped) // 20) or (swapped.any() and swapped.all()):
        mend = f"--column 'latitude={sheet.headings['longitude']}' --column 'longitude={sheet.headings['latitude']}'"
        raise UnreadableFileError(
            f"its latitudes pass 90 (line {sheet.lines[swapped.argmax()]}), so they look swapped with its longitudes: "
            f"give {mend}"
        )
    seconds = read_times(sheet, options) if len(latitude) else latitude
    bad = bad_place | np.isnan(seconds)
    time = np.round(np.where(bad, 0, seconds) * 1e6).astype(np.int64)
    places = {"time": time, "latitude": latitude, "longitude": wrap_longitude(longitude)}
    hotspots = hotspot_table(places | _measurements(sheet, file, options, on_grid=_on_jaxa_grid(latitude, longitude)))

    rows = np.flatnonzero(bad)
    shown = [sheet.columns[role].take(rows).to_pylist() for role in sheet.columns] if len(rows) else []
    reasons = np.where(bad_place[rows], "not a latitude and longitude in degrees", "not one valid date and time")
    faults = [
        *zip(sheet.lines[rows].tolist(), reasons.tolist(), map(" | ".join, zip(*shown, strict=True)), strict=True)
    ]
    name = f"{file} ({sheet.name})" if sheet.name else file
    rejected = [dict(zip(REJECTED.names, (name, *fault), strict=True)) for fault in sorted([*faults, *sheet.faults])]
    return Reading(hotspots.filter(~bad) if len(rows) else hotspots, pa.Table.from_pylist(rejected, REJECTED))


def _on_jaxa_grid(latitude: np.ndarray, longitude: np.ndarray) -> bool:
    """Whether the places are all multiples of 0.02°, and too many to be so by chance or by rounding to 0.1°."""
    steps = np.unique(np.r_[latitude[:1000], longitude[:1000]]) * 50
    steps = steps[np.isfinite(steps)]
    return bool(np.all(np.abs(steps - np.round(steps)) < 0.005) and np.sum(np.round(steps) % 5 != 0) >= 4)


def _measurements(sheet: Sheet, file: str, options: TableOptions, on_grid: bool) -> dict[str, Any]:
    rows, keys = len(sheet.lines), {role: key(heading) for role, heading in sheet.headings.items()}
    decimal_comma = has_decimal_comma(sheet.columns["latitude"])

    def numbers(role: str) -> np.ndarray:
        if role not in sheet.columns:
            return np.full(rows, np.nan)
        values = to_numbers(sheet.columns[role], decimal_comma)
        return np.where((values >= 0) & (values < 1e9), values, np.nan)  # no-data is often written -999

    def words(role: str, meaning: Callable[[str], Any], kind: pa.DataType) -> pa.Array:
        if role not in sheet.columns:
            return pa.nulls(rows, kind)
        values, which = distinct(sheet.columns[role])
        return pa.array([meaning(text) if text else None for text in values], kind).take(which)

    def sensor_of(text: str) -> str | None:
        return next((name for name, pattern in SENSOR_WORDS.items() if re.search(pattern, key(text))), None)

    confidence = words("confidence", _confidence, pa.float32()).to_numpy(zero_copy_only=False)
    if keys.get("confidence") in ("reliability", "aveconfidence"):  # JAXA's 1, 3 and 5
        confidence = np.interp(confidence, [1, 3, 5], [CONFIDENCE_WORDS[letter] for letter in "lnh"])
    platform = words("platform", lambda text: PLATFORMS.get(key(text), text), pa.string())
    if himawari := re.match(r"H0?(\d+)_\d{8}_", sheet.name or file.rpartition("/")[2], re.IGNORECASE):
        platform = platform.fill_null(f"Himawari-{himawari[1]}")
    by_layout = next((SENSOR_HEADINGS[name] for name in keys.values() if name in SENSOR_HEADINGS), None)
    sensor = pc.coalesce(
        words("sensor", lambda text: sensor_of(text) or text.lower(), pa.string()),
        words("platform", lambda text: sensor_of(PLATFORMS.get(key(text), text)), pa.string()),
        pa.scalar(by_layout or ("ahi" if on_grid and not options.pixel_km else None), pa.string()),
    )
    pixel_km = np.fmax(numbers("pixel_km"), np.sqrt(numbers("scan") * numbers("track")))
    if options.pixel_km:
        pixel_km[np.isnan(pixel_km)] = options.pixel_km
    frp = numbers("frp")
    if keys.get("frp") in ("frpwm2", "avefrp"):  # JAXA gives W/m², which times km² is MW
        frp = frp * np.where(np.isnan(area := numbers("area")), 4.0, area)
    return {
        "bt07": numbers("bt07"),
        "bt14": numbers("bt14"),
        "frp": frp,
        "confidence": confidence,
        "platform": platform,
        "sensor": sensor,
        "pixel_km": pixel_km,
        "daytime": words("daytime", lambda text: DAYTIME_WORDS.get(text.lower()), pa.bool_()),
    }


def _confidence(text: str) -> float | None:
    number = re.fullmatch(r"(\d{1,3}(?:[.,]\d+)?) ?%?", text)
    return float(number[1].replace(",", ".")) if number else CONFIDENCE_WORDS.get(text.lower())
