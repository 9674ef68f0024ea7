"""Dates and times as people write them. What could mean two things is refused, not guessed."""

import calendar
import re
from datetime import date, tzinfo
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fireproc.errors import InputError, UnreadableFileError
from fireproc.hotspots.headings import DATE_ORDERS, NO_COLUMN, TableOptions, key
from fireproc.hotspots.numbers import distinct
from fireproc.hotspots.sheets import Sheet
from fireproc.period import LATEST_YEAR, parse_zone

DAY = 86_400
# Headings of products whose times are UTC without saying so: FIRMS, JAXA's level 3 and Digital Earth Australia.
UTC_PRODUCTS = {"acqtime", "acqdatetime", "avefrp", "tempkelvin"}
EPOCH = date(1970, 1, 1)
SPREADSHEET_EPOCH, LAST_DAY = ((day - EPOCH).days for day in (date(1899, 12, 30), date(LATEST_YEAR, 12, 31)))

# A date, then a clock. Run by Arrow, as a long table can hold millions of different moments.
_MOMENT = (
    r"^(?:(?P<date>.*?)[T,\s]*)??(?P<clock>(?:[上下]午\s*)?\d{1,2}(?::\d\d?|[时点h]\d*分?)"
    r"(?::?\d\d?(?:[.,]\d+)?秒?)?\s*(?i:[ap]\.?m\.?)?\s*(?i:Z|UTC|GMT)?\s*(?:[+-]\d\d?:?(?:\d\d)?)?)$"
)
_CLOCK = re.compile(
    r"(?P<half>[上下]午)?\s*(?P<hour>\d{1,2})[:时点h](?P<minute>\d\d?)?分?(?::?(?P<second>\d\d?(?:[.,]\d+)?)秒?)?\s*"
    r"(?:(?P<meridiem>[ap])\.?m\.?)?\s*(?P<zone>(?:Z|UTC|GMT)?\s*(?:[+-][\d:]+)?)",
    re.IGNORECASE,
)
_MONTHS = {name[:3].lower(): number for number, name in enumerate(calendar.month_name) if name}


class Texts(NamedTuple):
    """A column as its different values, so that each is read once."""

    values: list[str]
    which: np.ndarray


def read_times(sheet: Sheet, options: TableOptions) -> np.ndarray:
    """Seconds since 1970 in UTC; NaN where a row's date or time cannot be read."""
    dates, clocks, own_column = _dates_and_clocks(sheet.columns)
    days = _days(dates.values, options.date_order)
    days = np.floor(days) if own_column else days  # a spreadsheet's day number may hold the time as well
    seconds = np.where((days >= 0) & (days <= LAST_DAY), days * DAY, np.nan)[dates.which]
    if not any(clocks.values):
        if np.nanmax(seconds % DAY, initial=0) > 0:  # the fraction of a spreadsheet's day number
            return _to_utc(np.round(seconds), np.nan, sheet, options)
        if dict(options.columns).get("time", "").lower() != NO_COLUMN and not np.isnan(seconds).all():
            raise UnreadableFileError(
                "it gives no time of day: name that column with --column time=HEADING, or give --column time=none to "
                "take noon"
            )
        return _to_utc(seconds + DAY / 2, np.nan, sheet, options)
    values, which = clocks
    heading = sheet.headings.get("time", "")
    # FIRMS and JAXA write 00:10 as 10, but a person may mean ten o'clock.
    is_hhmm = key(heading) in ("acqtime", "hhmm") or "area" in sheet.columns
    if not is_hhmm and all(re.fullmatch(r"1?\d|2[0-4]|", text) for text in values) and set(values) - {"0", ""}:
        raise UnreadableFileError(
            f"the time {max(values)!r} may be an hour or minutes after midnight: if an hour, give --column "
            f"'hour={heading}'"
        )
    # A spreadsheet shows midnight as a bare date; but an empty cell in a column of clock times is a gap.
    blank = np.nan if own_column else 0.0
    fractions = all(re.fullmatch(r"0([.,]\d+)?|\d[.,]\d+e-\d+|\D*", text, re.IGNORECASE) for text in values)
    # "10.30" is a clock only if all are written so: otherwise it may be 10.3 hours.
    dotted = all(re.fullmatch(r"\d\d?\.[0-5]\d|\D*", text) for text in values)
    clock, offset = np.array([_clock(text, fractions, dotted) if text else (blank, np.nan) for text in values]).T
    return _to_utc(seconds + clock[which], offset[which] if np.isfinite(offset).any() else np.nan, sheet, options)


def _dates_and_clocks(columns: dict[str, pa.ChunkedArray]) -> tuple[Texts, Texts, bool]:
    """Each row's date and clock time, and whether the clock times have a column to themselves."""
    time = Texts(*distinct(columns["time"])) if "time" in columns else None
    whole = time and _split(time)
    if whole and not any(map(_mostly_blank, whole)):
        return *whole, False
    if "date" in columns:
        dates, clocks = _split(Texts(*distinct(columns["date"])))
    elif {"year", "month", "day"} <= columns.keys():
        dates = Texts(*distinct(pc.binary_join_element_wise(columns["year"], columns["month"], columns["day"], "-")))
        clocks = Texts([""], np.zeros_like(dates.which))
    elif whole:
        (dates, clocks), time = whole, None
    else:
        raise UnreadableFileError("it has no column of dates: name one with --column date=HEADING")
    if time and any(time.values):
        return dates, time, True
    if "hour" in columns and not any(clocks.values):
        clocks = Texts(*distinct(pc.binary_join_element_wise(columns["hour"], columns.get("minute", "0"), ":")))
    return dates, clocks, False


def _mostly_blank(column: Texts) -> bool:
    return "" in column.values and 2 * np.sum(column.which == column.values.index("")) > len(column.which)


def _split(column: Texts) -> tuple[Texts, Texts]:
    """The date and the clock in each cell. Text with no clock in it counts as a date."""
    texts = pc.replace_substring_regex(
        pa.array(column.values, pa.string()), r"^(\d{8})[T_ ]?(\d\d)(\d\d)(\d\d)?(Z?)$", r"\1 \2:\3:0\4\5"
    )
    texts = pc.replace_substring_regex(texts, r":0(\d\d)(Z?)$", r":\1\2")
    parts = pc.extract_regex(texts, _MOMENT)
    dates, clocks = pc.struct_field(parts, "date"), pc.struct_field(parts, "clock")
    # A spreadsheet puts a bare clock time on its first day.
    dates = pc.replace_substring_regex(pc.coalesce(dates, texts), r"^(1899-12-3[01]|1900-01-01)$", "")
    (dates, date_of), (clocks, clock_of) = (
        distinct(pa.chunked_array([part.fill_null("")])) for part in (dates, clocks)
    )
    return Texts(dates, date_of[column.which]), Texts(clocks, clock_of[column.which])


def _days(values: list[str], order: str | None) -> np.ndarray:
    """Days since 1970 of each text, read in the one order of day, month and year that fits them."""
    try:
        return pa.array(values, pa.string()).cast(pa.date32()).cast(pa.int32()).to_numpy().astype(float)
    except pa.ArrowInvalid:  # not all are ISO dates
        readings = {name: np.array([_day(text, name) for text in values], float) for name in DATE_ORDERS}
    if order:
        return readings[order]
    best = max(readings, key=lambda name: np.isfinite(readings[name]).sum())
    fits = np.isfinite(readings[best])
    for name, days in readings.items():
        differs = fits & np.isfinite(days) & (days != readings[best])
        only_other = ~fits & np.isfinite(days)
        if differs.any() and (only_other.any() or np.isfinite(days).sum() == fits.sum()):
            raise UnreadableFileError(
                f"the date {values[differs.argmax()]!r} can be read in two ways: give --date-order {best} or "
                f"--date-order {name}"
            )
    return np.fmax(readings[best], np.where(fits, np.nan, np.fmax.reduce(list(readings.values()))))


def _day(text: str, order: str) -> float:
    if re.fullmatch(r"[2-7]\d{4}([.,]\d+)?", text):
        return float(text.replace(",", ".")) + SPREADSHEET_EPOCH
    parts = re.findall(r"\d+", re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text))
    names = [_MONTHS[word[:3]] for word in re.findall(r"[a-z]{3,}", text.lower()) if word[:3] in _MONTHS]
    if len(names) == 1 and len(parts) == 2:
        parts, order = [parts[0], str(names[0]), parts[1]], "dmy"
    if len(parts) != 3:
        return np.nan
    if len(parts[0]) == 4 or "年" in text:
        order = "ymd"
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    try:
        moment = date(int(year) + 2000 * (len(year) == 2), int(month), int(day))
    except (ValueError, OverflowError):
        return np.nan
    return (moment - EPOCH).days


def _clock(text: str, fractions: bool, dotted: bool) -> tuple[float, float]:
    """Seconds after midnight, and the seconds by which its own zone, if it names one, is ahead of UTC."""
    if fractions and text[0].isdigit():
        return round(float(text.replace(",", ".")) * DAY), np.nan
    text = re.sub(r"^(\d\d?)\.(\d\d)$", r"\1:\2", text) if dotted else text
    if digits := re.fullmatch(r"(\d{1,6})(?:[.,]0+)?", re.sub(r"^(\d)[,. ](\d{3})$", r"\1\2", text)):
        padded = digits[1].zfill(4 if len(digits[1]) <= 4 else 6)
        text = f"{padded[:2]}:{padded[2:4]}:{padded[4:] or 0}"
    if not (match := _CLOCK.fullmatch(re.sub(r"^(1899-12-3[01]|1900-01-01)[ T]", "", text))):
        return np.nan, np.nan
    hour, minute, second = (float((match[part] or "0").replace(",", ".")) for part in ("hour", "minute", "second"))
    if (half := (match["meridiem"] or match["half"] or "").lower()) and hour <= 12:
        hour = hour % 12 + 12 * (half in ("p", "下午"))
    seconds = hour * 3600 + minute * 60 + second
    if max(minute, second) >= 60 or seconds > DAY:
        return np.nan, np.nan
    if not match["zone"]:
        return seconds, np.nan
    try:
        offset = parse_zone(match["zone"].lstrip("Zz") or "UTC").utcoffset(None)
    except InputError:
        return np.nan, np.nan
    return seconds, offset.total_seconds() if offset else 0.0


def _to_utc(wall: np.ndarray, offset: np.ndarray | float, sheet: Sheet, options: TableOptions) -> np.ndarray:
    """`offset` is the seconds by which each value's own zone is ahead of UTC, or NaN."""
    naive = np.isfinite(wall) & np.isnan(offset)
    if not naive.any():
        return wall - offset
    if (zone := _zone(sheet, options)) is None:
        raise UnreadableFileError(
            f"its times name no zone (line {sheet.lines[naive.argmax()]}): give --timezone UTC, or the local zone, as "
            "in --timezone Asia/Shanghai"
        )
    if (fixed := zone.utcoffset(None)) is not None:
        return wall - np.nan_to_num(offset, nan=fixed.total_seconds())
    import pandas as pd

    utc = wall - offset
    local = pd.DatetimeIndex(np.round(wall[naive] * 1000).astype("datetime64[ms]"))
    # An hour that a change of clocks repeats or skips has no one meaning: such rows are rejected.
    aware = local.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    utc[naive] = np.where(aware.isna(), np.nan, aware.asi8 / 1000)
    return utc


def _zone(sheet: Sheet, options: TableOptions) -> tzinfo | None:
    """The zone that the headings state, or else the product's, or else the user's, or else the title's."""

    def stated(text: str) -> str | None:
        if "北京时" in text or "beijing time" in text.lower():
            return "+08:00"
        found = re.search(r"(?<![a-z])(?:utc|gmt)(\s*[+-]\d\d?(?::?\d\d)?)?(?![a-z])|世界时", text, re.IGNORECASE)
        return found and (found[1] or "UTC")

    headings = " ".join(sheet.headings.get(role, "") for role in ("time", "hour", "date"))
    product = "UTC" if UTC_PRODUCTS & set(map(key, sheet.headings.values())) else None
    name = stated(headings) or product or options.timezone or stated(sheet.title)
    return None if name is None else parse_zone(name)
